/*!
[config]
name: division and square root are correctly rounded on request
kernel_name: k
build_options: -cl-fp32-correctly-rounded-divide-sqrt
dimensions: 1
global_size: 24 0 0

[test]
arg_in: 2 float 1000
arg_out: 0 buffer uint[24] 0x43a6aaab 0x43480000 0x430edb6e 0x42de38e4 0x42b5d174 0x4299d89e 0x42855555 0x426b4b4b 0x425286bd 0x423e79e8 0x422de9bd 0x42200000 0x421425ed 0x4209ee58 0x42010842 0x41f26c9b 0x41e49249 0x41d8375a 0x41cd20d2 0x41c31f38 0x41ba0be8 0x41b1c71c 0x41aa3678 0x41a343eb
arg_out: 1 buffer uint[24] 0x3fddb3d7 0x400f1bbd 0x402953fd 0x40400000 0x40544395 0x4066c15a 0x4077def6 0x4083f07b 0x408b7c1a 0x4092a476 0x40997774 0x40a00000 0x40a646e1 0x40ac5345 0x40b22b20 0x40b7d375 0x40bd5087 0x40c2a5fe 0x40c7d706 0x40cce665 0x40d1d689 0x40d6a99b 0x40db6186 0x40e00000
!*/
kernel void k(global float *quotients, global float *roots, float dividend) {
    size_t i = get_global_id(0);
    quotients[i] = dividend / (2 * i + 3);
    roots[i] = sqrt(2.0f * i + 3);
}
