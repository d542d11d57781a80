/*!
# The indices of neighbours are consecutive, but wrap from INT_MAX to INT_MIN. The lanes before the wrap
# are masked off, and the pointer is made from an integer, so nothing is known of its object.

[config]
name: signed_index_wraps_under_a_mask
kernel_name: k

[test]
name: three lanes before the wrap
dimensions: 1
global_size: 16 0 0
local_size: 16 0 0
arg_in: 0 buffer int[16] repeat -1
arg_out: 0 buffer int[16] -1 -1 -1 10 11 12 13 14 15 16 17 18 19 20 21 22
arg_in: 1 buffer int[13] 10 11 12 13 14 15 16 17 18 19 20 21 22
arg_in: 2 buffer ulong[2] 0x200000000 0x7FFFFFFD
!*/

kernel void k(global int *out, global const int *table, global const ulong *numbers) {
    global const int *past = (global const int *)((ulong)table + numbers[0]);
    int index = (uint)numbers[1] + (uint)get_global_id(0);
    if (index < 0) out[get_global_id(0)] = past[index];
}
