/*!
[config]
name: an index that is scaled and then wraps stays wrapped
kernel_name: k
dimensions: 1

[test]
global_size: 16 0 0
local_size: 16 0 0
arg_out: 0 buffer uint[16] 0 3 6 9 12 15 2 5 8 11 14 1 4 7 10 13
!*/
kernel void k(global uint *out) {
    local uint ids[256];
    ids[get_local_id(0)] = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = ids[(uint)get_global_id(0) * 3 % (uint)get_local_size(0)];
}
