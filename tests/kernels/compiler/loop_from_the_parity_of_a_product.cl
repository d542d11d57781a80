/*!
# The loop starts at the lowest bit of a product, which a generator may compute on single bits.

[config]
name: loop_from_the_parity_of_a_product
kernel_name: k
build_options: -cl-std=CL3.0

[test]
name: even and odd
dimensions: 2
global_size: 3 2 0
local_size: 3 1 0
arg_in: 0 buffer uchar[60] repeat 7
arg_out: 1 buffer int[6] 399 392 399 392 399 392
!*/

kernel void k(global const uchar *in, global int *out) {
    int sum = 0;
    for (int i = (int)get_global_linear_id() & 1; i <= 56; i++) sum += in[i];
    out[get_global_linear_id()] = sum;
}
