kernel void k(global int *to, global int *from) {
    to[get_global_id(0)] = from[get_global_id(0)];
    mem_fence(CLK_GLOBAL_MEM_FENCE);
}
// items: 4096
// present: unaliased [1]
