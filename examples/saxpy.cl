/*!
# The simplest kind of test: fixed inputs, and the outputs that they should give.
[config]
name: saxpy
kernel_name: saxpy
global_size: 4 0 0

[test]
name: whole numbers are exact
arg_in:  0 float 2
arg_in:  1 buffer float[4] 1 2 3 4
arg_in:  2 buffer float[4] repeat 10
arg_out: 2 buffer float[4] 12 14 16 18

[test]
name: fractions are close
arg_in:  0 float 0.1
arg_in:  1 buffer float[4] 1 2 3 4
arg_in:  2 buffer float[4] repeat 1
arg_out: 2 buffer float[4] 1.1 1.2 1.3 1.4 tolerance 1 ulp
!*/

kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
