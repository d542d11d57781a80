// The image functions for every image type, access qualifier and colour type.
//
// An image type is described by its name, the width N of its coordinates, its number of sampled
// axes, and a macro that spreads a coordinate over (x, y, z or layer).

#define ON_LINE(c) c, 0, 0
#define ON_LINES(c) c.x, 0, c.y
#define ON_PLANE(c) c.x, c.y, 0
#define IN_SPACE(c) c.x, c.y, c.z

// `part` is the swizzle that narrows a colour to the type that the function has.
#define UNSAMPLED_READ(access, kind, Colour, part, Image, N, axes, spread) \
    Colour read_image##kind(access Image im, int##N c) { \
        return decode_##kind((image)im, fetch((image)im, 0u, (int3)(spread(c)))) part; \
    }
#define WRITE(access, kind, Colour, Whole, Image, N, axes, spread) \
    void write_image##kind(access Image im, int##N c, Colour colour) { \
        store_channels((image)im, (int3)(spread(c)), encode_##kind((image)im, (Whole)(colour))); \
    }
#define UNSAMPLED(kind, Colour, Whole, part, ...) \
    UNSAMPLED_READ(read_only, kind, Colour, part, __VA_ARGS__) \
    UNSAMPLED_READ(read_write, kind, Colour, part, __VA_ARGS__) \
    WRITE(write_only, kind, Colour, Whole, __VA_ARGS__) \
    WRITE(read_write, kind, Colour, Whole, __VA_ARGS__)

#define SAMPLED(kind, Colour, Whole, part, Image, N, axes, spread) \
    Colour read_image##kind(read_only Image im, sampler_t sampler, int##N c) { \
        uint4 channels = fetch_nearest((image)im, (uint)sampler, (int3)(spread(c)), axes); \
        return decode_##kind((image)im, channels) part; \
    } \
    Colour read_image##kind(read_only Image im, sampler_t sampler, float##N c) { \
        return sample_##kind((image)im, (uint)sampler, (float3)(spread(c)), axes) part; \
    }

#define EACH_COLOUR(F, ...) \
    F(f, float4, float4, , __VA_ARGS__) F(h, half4, half4, , __VA_ARGS__) \
    F(i, int4, int4, , __VA_ARGS__) F(ui, uint4, uint4, , __VA_ARGS__)
#define COLOUR_IMAGE(...) EACH_COLOUR(UNSAMPLED, __VA_ARGS__) EACH_COLOUR(SAMPLED, __VA_ARGS__)
#define DEPTH_IMAGE(...) \
    UNSAMPLED(f, float, float4, .x, __VA_ARGS__) SAMPLED(f, float, float4, .x, __VA_ARGS__)

EACH_COLOUR(UNSAMPLED, image1d_buffer_t, , 1, ON_LINE)
COLOUR_IMAGE(image1d_t, , 1, ON_LINE)
COLOUR_IMAGE(image1d_array_t, 2, 1, ON_LINES)
COLOUR_IMAGE(image2d_t, 2, 2, ON_PLANE)
COLOUR_IMAGE(image2d_array_t, 4, 2, IN_SPACE)
COLOUR_IMAGE(image3d_t, 4, 3, IN_SPACE)
DEPTH_IMAGE(image2d_depth_t, 2, 2, ON_PLANE)
DEPTH_IMAGE(image2d_array_depth_t, 4, 2, IN_SPACE)

#define IMAGE_QUERY(R, name, Image, value) \
    R get_image_##name(read_only Image handle) { image im = (image)handle; return value; } \
    R get_image_##name(write_only Image handle) { image im = (image)handle; return value; } \
    R get_image_##name(read_write Image handle) { image im = (image)handle; return value; }
#define LINE_QUERIES(Image) \
    IMAGE_QUERY(int, width, Image, im->width) \
    IMAGE_QUERY(int, channel_order, Image, im->order) \
    IMAGE_QUERY(int, channel_data_type, Image, im->type)
#define PLANE_QUERIES(Image) \
    LINE_QUERIES(Image) \
    IMAGE_QUERY(int, height, Image, im->height) \
    IMAGE_QUERY(int2, dim, Image, image_size(im).xy)

LINE_QUERIES(image1d_t)
LINE_QUERIES(image1d_buffer_t)
LINE_QUERIES(image1d_array_t)
PLANE_QUERIES(image2d_t)
PLANE_QUERIES(image2d_array_t)
PLANE_QUERIES(image2d_depth_t)
PLANE_QUERIES(image2d_array_depth_t)
LINE_QUERIES(image3d_t)
IMAGE_QUERY(int, height, image3d_t, im->height)
IMAGE_QUERY(int, depth, image3d_t, im->depth)
IMAGE_QUERY(int4, dim, image3d_t, (int4)(image_size(im), 0))
IMAGE_QUERY(size_t, array_size, image1d_array_t, im->depth)
IMAGE_QUERY(size_t, array_size, image2d_array_t, im->depth)
IMAGE_QUERY(size_t, array_size, image2d_array_depth_t, im->depth)
