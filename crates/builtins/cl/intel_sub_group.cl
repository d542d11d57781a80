// The functions of cl_intel_subgroups, and of its extensions for char, short and long.

#define INTEL_SHUFFLES(T, ...) \
    ELEMENTWISE T intel_sub_group_shuffle(T x, BROADCAST uint lane) { \
        return sub_group_shuffle(x, lane); \
    } \
    ELEMENTWISE T intel_sub_group_shuffle_xor(T x, BROADCAST uint mask) { \
        return sub_group_shuffle_xor(x, mask); \
    } \
    ELEMENTWISE T intel_sub_group_shuffle_down(T current, T next, BROADCAST uint delta) { \
        uint lane = get_sub_group_local_id() + delta, size = get_max_sub_group_size(); \
        return SELECT(lane < size, sub_group_shuffle(current, lane & (size - 1)), \
                      sub_group_shuffle(next, lane & (size - 1))); \
    } \
    ELEMENTWISE T intel_sub_group_shuffle_up(T previous, T current, BROADCAST uint delta) { \
        return intel_sub_group_shuffle_down(previous, current, get_max_sub_group_size() - delta); \
    }
EACH_TYPE(INTEL_SHUFFLES, )

#define INTEL_ARITHMETIC(T, op) \
    T intel_sub_group_reduce_##op(T x) { return sub_group_reduce_##op(x); } \
    T intel_sub_group_scan_inclusive_##op(T x) { return sub_group_scan_inclusive_##op(x); } \
    T intel_sub_group_scan_exclusive_##op(T x) { return sub_group_scan_exclusive_##op(x); }
#define INTEL_COLLECTIVES(T) \
    INTEL_ARITHMETIC(T, add) INTEL_ARITHMETIC(T, min) INTEL_ARITHMETIC(T, max) \
    T intel_sub_group_broadcast(T x, uint lane) { return sub_group_broadcast(x, lane); }
INTEL_COLLECTIVES(char)
INTEL_COLLECTIVES(uchar)
INTEL_COLLECTIVES(short)
INTEL_COLLECTIVES(ushort)

// An image's blocks are bytes, whatever its format. A read outside it gets those of the nearest pixel,
// and a write there does nothing.

static int row_bytes(image im) { return im->width * im->pixel_size; }
static global uchar *row_start(image im, int y) { return pixel_address(im, (int3)(0, y, 0)); }

static COLD ulong read_at_edge(const global uchar *row, int bytes, int pixel_size, int x, int size) {
    ulong bits = 0;
    for (int index = size - 1; index >= 0; index--) {
        int at = x + index, within = at & (pixel_size - 1);
        bits = bits << 8 | row[clamp(at - within, 0, bytes - pixel_size) + within];
    }
    return bits;
}

static COLD void write_at_edge(global uchar *row, int bytes, int x, int size, ulong bits) {
    for (int index = 0; index < size; index++)
        if ((uint)(x + index) < (uint)bytes) row[x + index] = bits >> 8 * index;
}

// A work-item's part of row `index` of a block.
#define BLOCK_ROWS(T, ...) \
    typedef struct __attribute__((packed)) { T value; } unaligned_##T; \
    static T read_block_##T(const global T *p, int2 unused, int index) { \
        return p[get_sub_group_local_id() + index * get_max_sub_group_size()]; \
    } \
    static void write_block(global T *p, int2 unused, int index, T value) { \
        p[get_sub_group_local_id() + index * get_max_sub_group_size()] = value; \
    } \
    static T read_block_##T(image im, int2 at, int index) { \
        int x = at.x + get_sub_group_local_id() * (int)sizeof(T); \
        const global uchar *row = row_start(im, clamp(at.y + index, 0, im->height - 1)); \
        if ((x < 0) | (x > row_bytes(im) - (int)sizeof(T))) \
            return read_at_edge(row, row_bytes(im), im->pixel_size, x, sizeof(T)); \
        return ((const global unaligned_##T *)(row + x))->value; \
    } \
    static void write_block(image im, int2 at, int index, T value) { \
        int x = at.x + get_sub_group_local_id() * (int)sizeof(T); \
        if ((uint)(at.y + index) >= (uint)im->height) return; \
        global uchar *row = row_start(im, at.y + index); \
        if ((x < 0) | (x > row_bytes(im) - (int)sizeof(T))) \
            write_at_edge(row, row_bytes(im), x, sizeof(T), value); \
        else \
            ((global unaligned_##T *)(row + x))->value = value; \
    }
EACH_UNSIGNED(BLOCK_ROWS, )

// Each calls F(index, component, ...) for the rows of a block.
#define ROWS(F, ...) F(0, , __VA_ARGS__)
#define ROWS2(F, ...) F(0, .s0, __VA_ARGS__), F(1, .s1, __VA_ARGS__)
#define ROWS4(F, ...) ROWS2(F, __VA_ARGS__), F(2, .s2, __VA_ARGS__), F(3, .s3, __VA_ARGS__)
#define ROWS8(F, ...) \
    ROWS4(F, __VA_ARGS__), F(4, .s4, __VA_ARGS__), F(5, .s5, __VA_ARGS__), F(6, .s6, __VA_ARGS__), \
        F(7, .s7, __VA_ARGS__)
#define ROWS16(F, ...) \
    ROWS8(F, __VA_ARGS__), F(8, .s8, __VA_ARGS__), F(9, .s9, __VA_ARGS__), F(10, .sa, __VA_ARGS__), \
        F(11, .sb, __VA_ARGS__), F(12, .sc, __VA_ARGS__), F(13, .sd, __VA_ARGS__), \
        F(14, .se, __VA_ARGS__), F(15, .sf, __VA_ARGS__)

#define READ_ROW(index, component, T, from, at) read_block_##T(from, at, index)
#define WRITE_ROW(index, component, to, at) write_block(to, at, index, data component)

#define IMAGE_BLOCK_READ(access, N, T, suffix) \
    T##N intel_sub_group_block_read##suffix##N(access image2d_t im, int2 at) { \
        return (T##N)(ROWS##N(READ_ROW, T, (image)im, at)); \
    }
#define IMAGE_BLOCK_WRITE(access, N, T, suffix) \
    void intel_sub_group_block_write##suffix##N(access image2d_t im, int2 at, T##N data) { \
        ROWS##N(WRITE_ROW, (image)im, at); \
    }
#define BLOCKS(N, T, suffix) \
    T##N intel_sub_group_block_read##suffix##N(const global T *p) { \
        return (T##N)(ROWS##N(READ_ROW, T, p, (int2)0)); \
    } \
    void intel_sub_group_block_write##suffix##N(global T *p, T##N data) { \
        ROWS##N(WRITE_ROW, p, (int2)0); \
    } \
    IMAGE_BLOCK_READ(read_only, N, T, suffix) IMAGE_BLOCK_READ(read_write, N, T, suffix) \
    IMAGE_BLOCK_WRITE(write_only, N, T, suffix) IMAGE_BLOCK_WRITE(read_write, N, T, suffix)
#define EACH_BLOCK(T, suffix) BLOCKS(, T, suffix) BLOCKS(2, T, suffix) BLOCKS(4, T, suffix) BLOCKS(8, T, suffix)

EACH_BLOCK(uint, )
EACH_BLOCK(uint, _ui)
EACH_BLOCK(ulong, _ul)
EACH_BLOCK(ushort, _us)
EACH_BLOCK(uchar, _uc)
BLOCKS(16, ushort, _us)
BLOCKS(16, uchar, _uc)
