kernel void k(global int *out, global const int *table, uint start) {
    out[get_global_id(0)] = table[start + (uint)get_global_id(0)];
}
// object_bits: 36
// width: 8
// present: gather
