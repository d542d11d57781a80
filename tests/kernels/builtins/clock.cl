/*!
[config]
name: the clock advances
clc_version_min: 30
require_device_extensions: cl_khr_kernel_clock

[test]
kernel_name: advances
global_size: 3 0 0
arg_out: 0 buffer int[3] 1 1 1
!*/

kernel void advances(global int *out) {
    ulong first = clock_read_device(), last;
    do last = clock_read_work_group();
    while (last == first);
    uint2 halves = clock_read_hilo_sub_group();
    out[get_global_id(0)] = first < last && last <= upsample(halves.y, halves.x);
}
