// Addressing and filtering.
//
// Coordinates have three components, of which the first `axes` are sampled. In an image with
// fewer than three axes, the last component is the layer of an array.

#define ADDRESSING(sampler) ((sampler) & 0xe)

// The channels at a place, or zeros for the border. No coordinate reads outside the image.
static uint4 fetch(image im, uint sampler, int3 at) {
    uint4 channels = load_channels(im, clamp(at, (int3)0, image_size(im) - 1));
    int border = (ADDRESSING(sampler) == CLK_ADDRESS_CLAMP) & !is_inside(im, at);
    return channels & (uint)(border - 1);
}

static int layer(image im, int index) { return clamp(index, 0, im->depth - 1); }
static int layer(image im, float index) { return layer(im, convert_int_rte(index)); }

// A coordinate in pixels, after any repetition.
static float unnormalise(uint sampler, float s, int size) {
    if (!(sampler & CLK_NORMALIZED_COORDS_TRUE)) return s;
    if (ADDRESSING(sampler) == CLK_ADDRESS_REPEAT) s -= floor(s);
    if (ADDRESSING(sampler) == CLK_ADDRESS_MIRRORED_REPEAT) s = fabs(s - 2.0f * rint(0.5f * s));
    return s * (float)size;
}

// Brings back an index that has left a repeating image by one step. `fetch` clamps the others.
static int wrap(uint sampler, int index, int size) {
    if (ADDRESSING(sampler) != CLK_ADDRESS_REPEAT) return index;
    return SELECT(index < 0, index + size, SELECT(index >= size, index - size, index));
}

static int nearest_index(uint sampler, float s, int size) {
    return wrap(sampler, convert_int_rtn(unnormalise(sampler, s, size)), size);
}

static uint4 fetch_nearest(image im, uint sampler, int3 at, int axes) {
    if (axes < 3) at.z = layer(im, at.z);
    return fetch(im, sampler, at);
}

static uint4 fetch_nearest(image im, uint sampler, float3 s, int axes) {
    int x = nearest_index(sampler, s.x, im->width);
    int y = axes < 2 ? 0 : nearest_index(sampler, s.y, im->height);
    int z = axes < 3 ? layer(im, s.z) : nearest_index(sampler, s.z, im->depth);
    return fetch(im, sampler, (int3)(x, y, z));
}

// The two pixels that a linear filter blends along one axis, and the weight of the second.
typedef struct {
    int first;
    int second;
    float weight;
} neighbours;

static neighbours find_neighbours(uint sampler, float s, int size) {
    float u = unnormalise(sampler, s, size) - 0.5f, below = floor(u);
    int first = min((int)below, size);
    // An infinite coordinate has no fraction.
    float weight = fmax(u - below, 0.0f);
    neighbours found = {wrap(sampler, first, size), wrap(sampler, first + 1, size), weight};
    return found;
}

// A loop over the corners keeps the code small while the format is unknown.
static float4 filter_linear(image im, uint sampler, float3 s, int axes) {
    neighbours x = find_neighbours(sampler, s.x, im->width), y = {0, 0, 0.0f}, z = y;
    if (axes > 1) y = find_neighbours(sampler, s.y, im->height);
    if (axes > 2)
        z = find_neighbours(sampler, s.z, im->depth);
    else
        z.first = layer(im, s.z);
    float4 sum = -0.0f;
    for (int corner = 0; corner < 1 << axes; corner++) {
        int3 at = (int3)(SELECT(corner & 1, x.second, x.first),
                         SELECT(corner & 2, y.second, y.first),
                         SELECT(corner & 4, z.second, z.first));
        float weight = SELECT(corner & 1, x.weight, 1.0f - x.weight) *
                       SELECT(corner & 2, y.weight, 1.0f - y.weight) *
                       SELECT(corner & 4, z.weight, 1.0f - z.weight);
        sum = mad(decode_f(im, fetch(im, sampler, at)), (float4)weight, sum);
    }
    return sum;
}

// A GPU's compiler replaces these two. The specification leaves the precision of a linear filter open.
int __has_textures(void) { return 0; }
float4 __filter_texture(ulong texture, float x, float y) { return 0.0f; }

static float4 sample_f(image im, uint sampler, float3 s, int axes) {
    int suits_texture = (axes == 2) & (ADDRESSING(sampler) != CLK_ADDRESS_REPEAT);
    if (__has_textures() && suits_texture && (sampler & CLK_FILTER_LINEAR) && im->textures[0]) {
        ulong texture = SELECT(ADDRESSING(sampler) == CLK_ADDRESS_CLAMP, im->textures[1], im->textures[0]);
        float4 c = __filter_texture(texture, unnormalise(sampler, s.x, im->width), unnormalise(sampler, s.y, im->height));
        return as_float4(to_rgba(im->order, as_uint4(c), as_uint(1.0f)));
    }
    if (sampler & CLK_FILTER_LINEAR) return filter_linear(im, sampler, s, axes);
    return decode_f(im, fetch_nearest(im, sampler, s, axes));
}

static half4 sample_h(image im, uint sampler, float3 s, int axes) {
    return convert_half4(sample_f(im, sampler, s, axes));
}

// Integers are never blended.
static int4 sample_i(image im, uint sampler, float3 s, int axes) {
    return decode_i(im, fetch_nearest(im, sampler, s, axes));
}

static uint4 sample_ui(image im, uint sampler, float3 s, int axes) {
    return decode_ui(im, fetch_nearest(im, sampler, s, axes));
}
