/*!
[config]
name: products, and bitwise and logical operations, over a work-group
build_options: -cl-std=CL3.0
kernel_name: k

[test]
global_size: 20 0 0
local_size: 20 0 0
arg_out: 0 buffer uint8[20] 1 1 1 63 4294967295 1 0 1 3 1 2 63 9 1 0 1 15 3 7 63 9 1 0 1 30 15 5 63 9 1 0 1 120 30 1 63 8 0 0 1 \
        120 120 0 63 8 0 1 0 360 120 3 63 8 0 1 0 1800 360 6 63 8 0 1 0 3600 1800 4 63 8 0 1 0 14400 3600 0 \
        63 8 0 1 0 14400 14400 1 63 8 0 1 1 43200 14400 2 63 8 0 1 1 216000 43200 7 63 8 0 1 1 432000 216000 \
        5 63 8 0 1 1 1728000 432000 1 63 8 0 1 1 1728000 1728000 0 63 8 0 1 0 5184000 1728000 3 63 8 0 1 0 \
        25920000 5184000 6 63 8 0 1 0 51840000 25920000 4 63 8 0 1 0 207360000 51840000 0 63 8 0 1 0
!*/
kernel void k(global uint8 *out) {
    uint id = get_local_id(0), x = id * 7 % 5 + 1;
    out[id] = (uint8)(work_group_scan_inclusive_mul(x), work_group_scan_exclusive_mul(x),
                      work_group_scan_inclusive_xor(x), work_group_reduce_or(x << id % 4),
                      work_group_scan_exclusive_and(x | 8),
                      work_group_scan_inclusive_logical_and(x - 4) != 0,
                      work_group_scan_exclusive_logical_or(x == 4) != 0,
                      work_group_scan_inclusive_logical_xor(2 * (x == 1)) != 0);
}
