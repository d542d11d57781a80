/*!
[config]
name: the byte and bit functions of GCC and Clang

[test]
kernel_name: bits
arg_in: 0 ulong 0x0807060504030201
arg_out: 1 buffer ulong[5] 0x0102 0x01020304 0x0102030405060708 0x40302010 0x1080706050403020

[test]
kernel_name: bytes
arg_in: 0 int 3
arg_out: 1 buffer uchar[8] 97 98 99 7 7 7 7 7
!*/
#if __has_builtin(__builtin_bswap32) && !__has_builtin(rotate)
kernel void bits(ulong x, global ulong *out) {
    out[0] = __builtin_bswap16(x);
    out[1] = __builtin_bswap32(x);
    out[2] = __builtin_bswap64(x);
    out[3] = __builtin_rotateleft32(x, 4);
    out[4] = __builtin_rotateright64(x, 68);
}
#endif

kernel void bytes(int count, global uchar *out) {
    uint words[2];
    __builtin_memcpy(__builtin_memset(words, 7, sizeof words), "abcdef", count);
    __builtin_memcpy(out, words, sizeof words);
}
