/*!
[config]
name: a sub-group is whole again after a compare-and-swap loop
kernel_name: k
dimensions: 1

[test]
global_size: 4 0 0
local_size: 4 0 0
arg_in: 0 buffer uint[1] 0
arg_out: 0 buffer uint[1] 4
arg_out: 1 buffer uint[4] 11 12 13 10
!*/
kernel void k(global uint *sum, global uint *out) {
    for (uint old = 0, seen; (seen = atomic_cmpxchg(sum, old, old + 1)) != old;) old = seen;
    uint lane = get_sub_group_local_id();
    out[lane] = sub_group_shuffle(10 + lane, (lane + 1) % 4);
}
