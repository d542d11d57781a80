/*!
[config]
name: a pointer that is far outside its array comes back through an integer
kernel_name: k
global_size: 4 0 0
local_size: 4 0 0

[test]
arg_in: 1 buffer long[2] 4294967293 17179869160
arg_out: 0 buffer int[4] 33 23 13 3
!*/

kernel void k(global int *out, global const long *far) {
    local int shared[4];
    int id = get_local_id(0);
    shared[id] = 10 * id + 3;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = *(local int *)((ulong)(shared + (far[0] - id)) - far[1]);
}
