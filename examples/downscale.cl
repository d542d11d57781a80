/*!
# Images and a sampler: a linear filter averages each 2 x 2 block of pixels.
[config]
name: downscale
need_image_support: true

[test]
name: 4 x 2 to 2 x 1
kernel_name: downscale
dimensions: 2
global_size: 2 1 0
arg_in:  0 image float 1 2 10 20 \
                       3 4 30 40 \
         image_type 2d image_width 4 image_height 2 \
         image_channel_order R image_channel_data_type FLOAT
arg_in:  1 sampler normalized_coords 0 addressing_mode clamp_to_edge filter_mode linear
arg_out: 2 image float 2.5 25 \
         image_type 2d image_width 2 image_height 1 \
         image_channel_order R image_channel_data_type FLOAT tolerance 0.001
!*/

kernel void downscale(read_only image2d_t large, sampler_t sampler, write_only image2d_t small) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(small, at, read_imagef(large, sampler, convert_float2(2 * at + 1)));
}
