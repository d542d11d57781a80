kernel void k(global int *out, global const int *table) {
    uchar i = get_global_id(0) + 252;
    out[get_global_id(0)] = table[i];
}
// The lanes are consecutive only when a test says so, and otherwise gathered.
// width: 8
// present: gather
