kernel void k(global float4 *a) {
    a[get_global_id(0)].xyz = 1.0f;
}
// width: 8
// not: $() store.global
// for: avx2-intel
// count 4: masked_store.global
// for: avx2-amd
// count 3: scatter.global
