kernel void k(global int *out, global const int *table, uint start) {
    out[get_global_id(0)] = table[start + (uint)get_global_id(0)];
}
// width: 8
// absent: gather
