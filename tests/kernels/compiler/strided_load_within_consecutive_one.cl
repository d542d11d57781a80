/*!
# The first items' strided loads are of elements that the consecutive load has read already.
# Element n of the input is n % 7.

[config]
name: strided_load_within_consecutive_one
kernel_name: k

[test]
name: one row
dimensions: 1
global_size: 16 0 0
local_size: 16 0 0
arg_in: 0 buffer uint[140] repeat 0 1 2 3 4 5 6
arg_out: 1 buffer uint[16] 3 4 5 6 0 1 2 3 4 5 6 0 1 2 3 4
arg_out: 2 buffer uint[16] 0 1 2 3 4 5 6 0 1 2 3 4 5 6 0 1
!*/

kernel void k(global const uint *in, global uint *consecutive, global uint *strided) {
    int id = get_local_id(0);
    uint near = in[id + 3], far = in[8 * id];
    consecutive[id] = near;
    strided[id] = far;
}
