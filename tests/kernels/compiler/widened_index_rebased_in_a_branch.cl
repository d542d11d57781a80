/*!
# A sequence number wraps between two neighbours. The lanes on each side use a different table, so
# the lanes that are masked off hold indices that are far outside.

[config]
name: widened_index_rebased_in_a_branch
kernel_name: k

[test]
name: three numbers before the wrap
dimensions: 1
global_size: 16 0 0
local_size: 16 0 0
arg_out: 0 buffer int[16] 100 101 102 0 1 2 3 4 5 6 7 8 9 10 11 12
arg_in: 1 buffer int[16] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
arg_in: 2 buffer int[3] 100 101 102
arg_in: 3 uint 4294967293
!*/

kernel void k(global int *out, global const int *recent, global const int *old, uint oldest) {
    uint id = get_global_id(0), number = oldest + id;
    if (number < 16)
        out[id] = recent[number];
    else
        out[id] = old[(ulong)number - oldest];
}
