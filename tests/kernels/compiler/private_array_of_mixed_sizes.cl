/*!
# An interleaved private array is accessed as words, shorts and bytes.

[config]
name: private_array_of_mixed_sizes
kernel_name: k

[test]
name: group 21
dimensions: 1
global_size: 21 0 0
local_size: 21 0 0
arg_out: 0 buffer uint[21] 0 33736963 80217863 3355836930 151588814 185323276 231212036 \
    3355905293 168429252 202163457 247988481 3356547072 320012762 219011870 264772122 3356559111 \
    336856280 370596103 415763211 3357150734 353698782
!*/

kernel void k(global uint *out) {
    uint id = get_global_id(0), words[8];
    for (int j = 0; j < 8; j++)
        words[j] = 0x01010101u * (j + id);
    ((uchar *)words)[id * 5 % 32] = 200;
    out[id] = words[id * 5 % 32 / 4] ^ ((ushort *)words)[id % 16];
}
