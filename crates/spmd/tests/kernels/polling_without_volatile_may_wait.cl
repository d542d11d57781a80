kernel void k(global int *flag, global int *out) {
    while (*flag == 0) {}
    out[get_global_id(0)] = 1;
}
// items: 4096
// present: may wait true, unaliased []
