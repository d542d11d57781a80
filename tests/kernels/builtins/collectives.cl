/*!
# Collective functions against loops over the input. No group here is whole sub-groups.
[config]
name: collectives
clc_version_min: 30
global_size: 90 0 0
local_size: 45 0 0
passes: 2

[test]
name: work-group
kernel_name: work_group
reference_kernel: work_group_loops
arg_in: 0 buffer int[90] random -99 99
arg_out: 1 buffer int8[90] reference

[test]
name: whole sub-group
kernel_name: sub_group
reference_kernel: sub_group_loops
arg_in: 0 buffer int[90] random -99 99
arg_out: 1 buffer int8[90] reference

[test]
name: only the lanes with positive input
kernel_name: active
reference_kernel: active_loops
arg_in: 0 buffer int[90] random -99 99
arg_in: 1 buffer int8[90] repeat 0
arg_out: 1 buffer int8[90] reference

[test]
name: a ballot has the bits of a full sub-group, even in the short last one
kernel_name: count_bits
arg_out: 0 buffer uint2[90] repeat 0 1
!*/

kernel void count_bits(global uint2 *out) {
    uint2 found = (uint2)(sub_group_ballot_bit_count(UINT_MAX), sub_group_ballot_find_msb(UINT_MAX));
    out[get_global_id(0)] = get_max_sub_group_size() - found;
}

kernel void work_group(global const int *in, global int8 *out) {
    int x = in[get_global_id(0)];
    out[get_global_id(0)] = (int8)(
        work_group_reduce_add(x), work_group_scan_inclusive_add(x), work_group_scan_exclusive_min(x),
        work_group_reduce_max((float)x), work_group_broadcast(x, 17), work_group_any(x > 96),
        work_group_all(x < 97), work_group_scan_exclusive_add((long)x));
}

kernel void sub_group(global const int *in, global int8 *out) {
    int x = in[get_global_id(0)];
    out[get_global_id(0)] = (int8)(
        sub_group_reduce_add(x), sub_group_scan_inclusive_add(x), sub_group_scan_exclusive_min(x),
        sub_group_reduce_max((half)x), sub_group_broadcast((char)x, 2), sub_group_any(x > 96),
        sub_group_all(x < 97), sub_group_scan_exclusive_add((double)x));
}

int8 by_loops(global const int *first, int size, int me, int chosen) {
    int total = 0, before = 0, least = INT_MAX, greatest = INT_MIN;
    for (int i = 0; i < size; i++) {
        total += first[i];
        greatest = max(greatest, first[i]);
        if (i < me) before += first[i], least = min(least, first[i]);
    }
    return (int8)(total, before + first[me], least, greatest, first[chosen], greatest > 96,
                  greatest < 97, before);
}

kernel void work_group_loops(global const int *in, global int8 *out) {
    int id = get_global_id(0), me = get_local_id(0);
    out[id] = by_loops(in + id - me, get_local_size(0), me, 17);
}

kernel void sub_group_loops(global const int *in, global int8 *out) {
    int id = get_global_id(0), me = get_sub_group_local_id();
    out[id] = by_loops(in + id - me, get_sub_group_size(), me, 2);
}

kernel void active(global const int *in, global int8 *out) {
    int x = in[get_global_id(0)];
    if (x <= 0) return;
    out[get_global_id(0)] = (int8)(
        sub_group_non_uniform_reduce_xor(x), sub_group_non_uniform_scan_exclusive_add(x),
        sub_group_clustered_reduce_add(x, 4), sub_group_broadcast_first(x), sub_group_elect(),
        sub_group_ballot(x & 1).x, sub_group_ballot_exclusive_scan(sub_group_ballot(1)),
        sub_group_non_uniform_scan_inclusive_mul((uint)x));
}

kernel void active_loops(global const int *in, global int8 *out) {
    int id = get_global_id(0), me = get_sub_group_local_id();
    int bits = 0, before = 0, cluster = 0, first = 0, odd = 0, rank = 0;
    uint product = 1;
    for (int i = 0; i < get_sub_group_size(); i++) {
        int x = in[id - me + i];
        if (x <= 0) continue;
        bits ^= x;
        odd |= (x & 1) << i;
        if (!first) first = x;
        if (i / 4 == me / 4) cluster += x;
        if (i < me) before += x, rank++;
        if (i <= me) product *= x;
    }
    if (in[id] > 0) out[id] = (int8)(bits, before, cluster, first, rank == 0, odd, rank, product);
}
