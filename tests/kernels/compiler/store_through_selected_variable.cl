/*!
# A store through a pointer to one of two variables reaches the one chosen.

[config]
name: store_through_selected_variable
kernel_name: k

[test]
name: group 19
dimensions: 1
global_size: 19 0 0
local_size: 19 0 0
arg_out: 0 buffer int[19] 100 102 202 103 402 502 106 702 802 109 1002 1102 112 1302 1402 \
    115 1602 1702 118
!*/

kernel void k(global int *out) {
    int id = get_global_id(0), a = 1, b = 2;
    *(id % 3 ? &a : &b) = id;
    out[id] = 100 * a + b;
}
