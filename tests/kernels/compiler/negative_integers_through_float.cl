/*!
# A conversion to float and back is not the identity where the second one saturates.

[config]
name: negative_integers_through_float
kernel_name: k

[test]
name: shorts
dimensions: 1
global_size: 4 0 0
arg_in: 0 buffer short[4] -32768 -1 0 32767
arg_out: 1 buffer uint[4] 0 0 0 32767
!*/

kernel void k(global const short *in, global uint *out) {
    out[get_global_id(0)] = convert_uint_sat((float)in[get_global_id(0)]);
}
