kernel void k(global int *to, global const ulong *address) {
    to[get_global_id(0)] = ((global int *)*address)[get_global_id(0)];
}
// items: 4096
// present: unaliased []
