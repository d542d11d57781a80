// The functions of GCC and Clang that portable C code brings with it into kernels.

ushort __builtin_bswap16(ushort x) { return rotate(x, (ushort)8); }
uint __builtin_bswap32(uint x) { return rotate(x & 0xff00ffu, 24u) | rotate(x & 0xff00ff00u, 8u); }

ulong __builtin_bswap64(ulong x) {
    return upsample(__builtin_bswap32((uint)x), __builtin_bswap32((uint)(x >> 32)));
}

#define ROTATIONS(T, bits) \
    T __builtin_rotateleft##bits(T x, T count) { return rotate(x, count); } \
    T __builtin_rotateright##bits(T x, T count) { return rotate(x, (T)-count); }
ROTATIONS(uchar, 8)
ROTATIONS(ushort, 16)
ROTATIONS(uint, 32)
ROTATIONS(ulong, 64)

#define COPY_BYTES(to_space, from_space) \
    to_space void *__builtin_memcpy(to_space void *to, const from_space void *from, size_t size) { \
        for (size_t i = 0; i < size; i++) \
            ((to_space uchar *)to)[i] = ((const from_space uchar *)from)[i]; \
        return to; \
    }
#define WRITE_BYTES(space) \
    COPY_BYTES(space, generic) \
    COPY_BYTES(space, constant) \
    space void *__builtin_memset(space void *to, int byte, size_t size) { \
        for (size_t i = 0; i < size; i++) ((space uchar *)to)[i] = byte; \
        return to; \
    }
WRITE_BYTES(private)
WRITE_BYTES(local)
WRITE_BYTES(global)
WRITE_BYTES(generic)
