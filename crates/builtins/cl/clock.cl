// cl_khr_kernel_clock. One clock, in nanoseconds, serves every scope.

ulong __host_clock(void);

#define CLOCK(scope) \
    ulong clock_read_##scope(void) { return __host_clock(); } \
    uint2 clock_read_hilo_##scope(void) { return as_uint2(__host_clock()); }
CLOCK(device)
CLOCK(work_group)
CLOCK(sub_group)
