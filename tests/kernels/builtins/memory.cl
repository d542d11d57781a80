/*!
[config]
name: vector transfers, async copies and C11 atomics
clc_version_min: 30

[test]
name: half stores round as asked, and only once
kernel_name: store_halves
global_size: 4 0 0
# Just above a tie, just below 1, beyond the range, and below the least denormal.
arg_in: 0 buffer double[4] 0x1.0020000001p0 -0x1.fffffffp-1 1e10 1e-60
arg_out: 1 buffer ushort4[4] 0x3c01 0x3c00 0x3c01 0x3c00   0xbc00 0xbbff 0xbbff 0xbc00 \
                             0x7c00 0x7bff 0x7c00 0x7bff   0 0 1 0

[test]
name: 3-vectors are packed, unless aligned
kernel_name: load_threes
arg_in: 0 buffer half[8] 0 1 2 3 4 5 6 7
arg_out: 1 buffer float[6] 3 4 5 4 5 6

[test]
name: strided copies
kernel_name: spread
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer int[9] 1 2 3 4 5 6 7 8 9
arg_out: 0 buffer int[9] 1 2 4 4 7 6 7 8 9

[test]
name: atomics
kernel_name: atomics
global_size: 64 0 0
local_size: 16 0 0
arg_in: 0 buffer float[3] 0 nan 5
arg_out: 0 buffer float[3] 2016 63 -3
arg_in: 1 buffer ulong[2] 0 1
arg_out: 1 buffer ulong[2] 0xffffffffffffffff 129
!*/

kernel void store_halves(global const double *in, global half *out) {
    size_t i = get_global_id(0);
    vstore_half(in[i], 4 * i, out);
    vstore_half_rtz(in[i], 4 * i + 1, out);
    vstore_half_rtp(in[i], 4 * i + 2, out);
    vstore_half_rtn(in[i], 4 * i + 3, out);
}

kernel void load_threes(constant half *in, global float *out) {
    vstore3(vload_half3(1, in), 0, out);
    vstore3(vloada_half3(1, in), 1, out);
}

kernel void spread(global int *data) {
    local int picked[3];
    event_t done = async_work_group_strided_copy(picked, data, 3, 3, 0);
    wait_group_events(1, &done);
    done = async_work_group_strided_copy(data, picked, 3, 2, 0);
    wait_group_events(1, &done);
}

kernel void atomics(global atomic_float *reals, global atomic_ulong *words) {
    float id = get_global_id(0);
    atomic_fetch_add(reals, id);
    atomic_fetch_max_explicit(reals + 1, id, memory_order_relaxed);
    atomic_fetch_min_explicit(reals + 2, id - 3, memory_order_acq_rel, memory_scope_device);
    atomic_fetch_or(words, 1ul << get_global_id(0));
    ulong seen = 0;
    while (!atomic_compare_exchange_weak(words + 1, &seen, seen + 2)) {}
}
