kernel void k(global const uchar *keys, global const float *table, global float *out) {
    size_t id = get_global_id(0);
    if (keys[id] != 0) out[id] = table[keys[id]];
}
// width: 16
// for: sse2 avx2-amd avx512-intel avx2/cranelift
// check: any
// check: gather.global.1.occupied
// check: masked_store.global.1.occupied
// absent: extract
