/*!
[config]
name: an index of 8 or 16 bits wraps before it is added to an address
global_size: 4

[test]
name: 16 bits
kernel_name: of_shorts
arg_out: 0 buffer uchar[4] 10 14 15 17
arg_in: 1 buffer uchar[8] 10 11 12 13 14 15 16 17
arg_in: 2 buffer ushort[4] 65531 65535 0 2

[test]
name: 8 bits
kernel_name: of_bytes
arg_out: 0 buffer uchar[4] 10 14 15 17
arg_in: 1 buffer uchar[8] 10 11 12 13 14 15 16 17
arg_in: 2 buffer uchar[4] 251 255 0 2
!*/

kernel void of_shorts(global uchar *out, global const uchar *table, global const ushort *key) {
    out[get_global_id(0)] = table[(ushort)(key[get_global_id(0)] + 5)];
}

kernel void of_bytes(global uchar *out, global const uchar *table, global const uchar *key) {
    out[get_global_id(0)] = table[(uchar)(key[get_global_id(0)] + 5)];
}
