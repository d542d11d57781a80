// Loads and stores single pixels in any format.
//
// Every branch here is on the format alone, so it is uniform, and it folds away once the
// compiler knows the format.

// The runtime's ImageDescriptor.
typedef struct {
    global uchar *data;
    ulong row_pitch;
    ulong slice_pitch;
    int width;
    int height;
    int depth;
    uint order;
    uint type;
    uint pixel_size;
    ulong textures[2];
} image_descriptor;
typedef constant image_descriptor *image;

static int3 image_size(image im) { return (int3)(im->width, im->height, im->depth); }

static int is_inside(image im, int3 at) {
    return ((uint)at.x < (uint)im->width) & ((uint)at.y < (uint)im->height) &
           ((uint)at.z < (uint)im->depth);
}

static global uchar *pixel_address(image im, int3 at) {
    ulong row = (ulong)(uint)at.y * (uint)im->row_pitch + (uint)at.z * im->slice_pitch;
    return im->data + (row + (ulong)(uint)at.x * im->pixel_size);
}

static int is_packed(uint type) {
    return (type == CLK_UNORM_SHORT_565) | (type == CLK_UNORM_SHORT_555) |
           (type == CLK_UNORM_INT_101010);
}

static int is_snorm(uint type) { return (type == CLK_SNORM_INT8) | (type == CLK_SNORM_INT16); }
static int is_srgb(uint order) { return (order == CLK_sRGBA) | (order == CLK_sBGRA); }

static int channel_bits(uint type) {
    int narrow = (type == CLK_SNORM_INT8) | (type == CLK_UNORM_INT8) | (type == CLK_SIGNED_INT8) |
                 (type == CLK_UNSIGNED_INT8);
    int wide = (type == CLK_FLOAT) | (type == CLK_SIGNED_INT32) | (type == CLK_UNSIGNED_INT32);
    return SELECT(narrow, 8, SELECT(wide, 32, 16));
}

// The widths of the blue and of the green field of a packed format. Red is like blue.
static int2 packed_bits(uint type) {
    int outer = SELECT(type == CLK_UNORM_INT_101010, 10, 5);
    return (int2)(outer, SELECT(type == CLK_UNORM_SHORT_565, 6, outer));
}

// The greatest stored value of each channel of an integer format, if unsigned.
static uint4 channel_masks(uint type) {
    int2 packed = packed_bits(type);
    if (is_packed(type)) return ((uint4)1 << as_uint4(packed.xyxx)) - 1;
    return UINT_MAX >> (32 - channel_bits(type));
}

// The stored channels, zero-extended and in the order of memory. A pixel is read in whole words,
// which takes fewer gathers than a load per channel.
static uint4 load_channels(image im, int3 at) {
    const global uchar *p = pixel_address(im, at);
    uint4 words = 0;
    switch (im->pixel_size) {
    case 1: words.x = *p; break;
    case 2: words.x = *(const global ushort *)p; break;
    case 4: words.x = *(const global uint *)p; break;
    case 8: words.xy = vload2(0, (const global uint *)p); break;
    default: words = vload4(0, (const global uint *)p); break;
    }
    int2 packed = packed_bits(im->type);
    int bits = channel_bits(im->type);
    if (is_packed(im->type))
        words = (uint4)(words.x >> (packed.x + packed.y), words.x >> packed.x, words.x, 0);
    else if (bits == 8)
        words = (uint4)(words.x, words.x >> 8, words.x >> 16, words.x >> 24);
    else if (bits == 16)
        words = (uint4)(words.x, words.x >> 16, words.y, words.y >> 16);
    return words & channel_masks(im->type);
}

// The reverse of `load_channels`. A store outside the image does nothing.
static void store_channels(image im, int3 at, uint4 c) {
    int2 packed = packed_bits(im->type);
    int bits = channel_bits(im->type);
    c &= channel_masks(im->type);
    if (is_packed(im->type))
        c.x = c.x << (packed.x + packed.y) | c.y << packed.x | c.z;
    else if (bits == 8)
        c.x |= c.y << 8 | c.z << 16 | c.w << 24;
    else if (bits == 16)
        c.xy = c.xz | c.yw << 16;
    if (!is_inside(im, at)) return;
    global uchar *p = pixel_address(im, at);
    switch (im->pixel_size) {
    case 1: *p = c.x; break;
    case 2: *(global ushort *)p = c.x; break;
    case 4: *(global uint *)p = c.x; break;
    case 8: vstore2(c.xy, 0, (global uint *)p); break;
    default: vstore4(c, 0, (global uint *)p); break;
    }
}

// Arranges stored channels as red, green, blue and alpha. `one` is a missing alpha.
static uint4 to_rgba(uint order, uint4 c, uint one) {
    switch (order) {
    case CLK_R: case CLK_Rx: case CLK_DEPTH: return (uint4)(c.x, 0, 0, one);
    case CLK_A: return (uint4)(0, 0, 0, c.x);
    case CLK_RG: case CLK_RGx: return (uint4)(c.xy, 0, one);
    case CLK_RA: return (uint4)(c.x, 0, 0, c.y);
    case CLK_RGB: case CLK_RGBx: return (uint4)(c.xyz, one);
    case CLK_BGRA: case CLK_sBGRA: return c.zyxw;
    case CLK_ARGB: return c.yzwx;
    case CLK_ABGR: return c.wzyx;
    case CLK_INTENSITY: return c.xxxx;
    case CLK_LUMINANCE: return (uint4)(c.xxx, one);
    default: return c;
    }
}

static uint4 from_rgba(uint order, uint4 c) {
    switch (order) {
    case CLK_A: return c.wwww;
    case CLK_RA: return c.xwww;
    case CLK_BGRA: case CLK_sBGRA: return c.zyxw;
    case CLK_ARGB: return c.wxyz;
    case CLK_ABGR: return c.wzyx;
    default: return c;
    }
}

static int4 sign_extend(uint4 channels, uint type) {
    int spare = 32 - channel_bits(type);
    return as_int4(channels << spare) >> spare;
}

static COLD float from_srgb(float c) {
    return c <= 0.04045f ? c / 12.92f : powr((c + 0.055f) / 1.055f, 2.4f);
}

static COLD float to_srgb(float c) {
    return c < 0.0031308f ? c * 12.92f : 1.055f * powr(c, 1.0f / 2.4f) - 0.055f;
}

// The stored value that stands for 1 in a normalised format.
static float4 full_scale(uint type) {
    return convert_float4(as_int4(channel_masks(type) >> is_snorm(type)));
}

static float4 decode_f(image im, uint4 channels) {
    float4 c, unit = 1.0f / full_scale(im->type);
    if (im->type == CLK_FLOAT)
        c = as_float4(channels);
    else if (im->type == CLK_HALF_FLOAT)
        c = convert_float4(as_half4(convert_ushort4(channels)));
    else if (is_snorm(im->type))
        c = max(convert_float4(sign_extend(channels, im->type)) * unit, -1.0f);
    else
        c = convert_float4(as_int4(channels)) * unit;
    if (is_srgb(im->order)) c.xyz = (float3)(from_srgb(c.x), from_srgb(c.y), from_srgb(c.z));
    return as_float4(to_rgba(im->order, as_uint4(c), as_uint(1.0f)));
}

static int4 decode_i(image im, uint4 channels) {
    return as_int4(to_rgba(im->order, as_uint4(sign_extend(channels, im->type)), 1u));
}

static uint4 decode_ui(image im, uint4 channels) { return to_rgba(im->order, channels, 1u); }

static uint4 encode_f(image im, float4 colour) {
    float4 c = as_float4(from_rgba(im->order, as_uint4(colour)));
    if (im->type == CLK_FLOAT) return as_uint4(c);
    if (im->type == CLK_HALF_FLOAT) return convert_uint4(as_ushort4(convert_half4(c)));
    c = is_snorm(im->type) ? clamp(isnan(c) ? (float4)0.0f : c, -1.0f, 1.0f) : clamp(c, 0.0f, 1.0f);
    if (is_srgb(im->order)) c.xyz = (float3)(to_srgb(c.x), to_srgb(c.y), to_srgb(c.z));
    // The sum rounds to the nearest integer, and holds it in its low bits.
    return as_uint4(c * full_scale(im->type) + 0x1.8p23f);
}

static uint4 encode_i(image im, int4 colour) {
    int greatest = channel_masks(im->type).x >> 1;
    return from_rgba(im->order, as_uint4(clamp(colour, ~greatest, greatest)));
}

static uint4 encode_ui(image im, uint4 colour) {
    return from_rgba(im->order, min(colour, channel_masks(im->type)));
}

static half4 decode_h(image im, uint4 channels) { return convert_half4(decode_f(im, channels)); }
static uint4 encode_h(image im, half4 colour) { return encode_f(im, convert_float4(colour)); }
