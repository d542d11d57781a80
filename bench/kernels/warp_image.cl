// Rotates and scales a picture with bilinear sampling.
__constant sampler_t smooth = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

__kernel void warp(__read_only image2d_t picture, __global float4 *out, const float c, const float s)
{
    const int x = get_global_id(0), y = get_global_id(1);
    const float2 at = (float2)(c * x - s * y, s * x + c * y);
    out[y * get_global_size(0) + x] = read_imagef(picture, smooth, at);
}
