/*!
[config]
name: a row's last work-item, alone in its vector, stores only its own bytes
kernel_name: k
dimensions: 1
global_size: 17 0 0
local_size: 17 0 0

[test]
arg_in: 0 buffer uchar[20] repeat 255 5
arg_in: 1 buffer ushort[20] repeat 65535 5
arg_in: 2 buffer uint[20] repeat 4294967295 5
arg_in: 3 ulong 3
arg_out: 0 buffer uchar[20] 253 15 253 15 253 15 253 15 253 15 253 15 253 15 253 15 253 5 255 5
arg_out: 1 buffer ushort[20] 32766 7 32766 7 32766 7 32766 7 32766 7 32766 7 32766 7 32766 7 32766 5 65535 5
arg_out: 2 buffer uint[20] 2147483646 7 2147483646 7 2147483646 7 2147483646 7 2147483646 7 2147483646 7 2147483646 7 2147483646 7 2147483646 5 4294967295 5
!*/
kernel void k(global uchar *bytes, global ushort *shorts, global uint *words, ulong factor) {
    size_t i = get_global_id(0);
    bytes[i] = bytes[i] * (uint)factor;
    shorts[i] = (shorts[i] * (uint)factor) >> 1;
    words[i] = (words[i] * factor) >> 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
}
