/*!
[config]
name: a constant table keeps its values when only the work-group's code shows an index to be constant
dimensions: 1

[test]
kernel_name: k
global_size: 1 0 0
local_size: 1 0 0
arg_out: 0 buffer int[1] 44
!*/
constant int table[] = {11, 22, 33, 44, 55, 66, 77};

kernel void k(global int *out) {
    local int index;
    index = 3;
    barrier(CLK_LOCAL_MEM_FENCE);
    *out = table[index];
}
