/*!
[config]
name: image addressing and formats

[test]
name: repeat
kernel_name: sample
global_size: 4 0 0
arg_in: 0 image float 10 20 30 40 image_type 2d image_width 4 image_height 1 \
        image_channel_order R image_channel_data_type FLOAT
arg_in: 1 sampler normalized_coords 1 addressing_mode repeat filter_mode linear
arg_in: 2 buffer float[4] 0 1.25 -0.125 0.4375
arg_out: 3 buffer float2[4] 25 1  15 1  40 1  22.5 1

[test]
name: mirrored repeat
kernel_name: sample
global_size: 4 0 0
arg_in: 0 image float 10 20 30 40 image_type 2d image_width 4 image_height 1 \
        image_channel_order R image_channel_data_type FLOAT
arg_in: 1 sampler normalized_coords 1 addressing_mode mirrored_repeat filter_mode nearest
arg_in: 2 buffer float[4] 1 1.3 -0.3 2.1
arg_out: 3 buffer float2[4] 40 1  30 1  20 1  10 1

[test]
name: the border is transparent if the format has alpha
kernel_name: sample
global_size: 4 0 0
arg_in: 0 image uchar4 0 0 255 51  0 0 51 255 image_type 2d image_width 2 image_height 1 \
        image_channel_order BGRA image_channel_data_type UNORM_INT8
arg_in: 1 sampler normalized_coords 0 addressing_mode clamp filter_mode nearest
arg_in: 2 buffer float[4] -0.5 0 1.9 1e30
arg_out: 3 buffer float2[4] 0 0  1 0.2  0.2 1  0 0 tolerance 1 ulp

[test]
name: writes round to even and saturate
kernel_name: paint
global_size: 2 0 0
arg_in: 0 buffer float4[2] 0.5 -0.5 2 -2  nan 1 0.01 -0.001
arg_out: 1 image char4 -127 64 -64 127  0 0 127 1 image_type 2d image_width 2 image_height 1 \
         image_channel_order ARGB image_channel_data_type SNORM_INT8
!*/

kernel void sample(read_only image2d_t image, sampler_t sampler, global float *at, global float2 *out) {
    out[get_global_id(0)] = read_imagef(image, sampler, (float2)(at[get_global_id(0)], 0.5f)).xw;
}

kernel void paint(global const float4 *colours, write_only image2d_t image) {
    write_imagef(image, (int2)(get_global_id(0), 0), colours[get_global_id(0)]);
}
