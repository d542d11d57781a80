/*!
# Only the whole address lies within its object. No term of it has to be small.

[config]
name: index_minus_large_base
dimensions: 1
global_size: 64 0 0
local_size: 64 0 0

[test]
name: a long less an argument
kernel_name: less_argument
arg_out: 0 buffer int[64] repeat 13 11 12 10
arg_in: 1 buffer int[4] 10 11 12 13
arg_in: 2 buffer long[64] repeat 1700000000003 1700000000001 1700000000002 1700000000000
arg_in: 3 long 1700000000000

[test]
name: a uint less a literal
kernel_name: less_literal
arg_out: 0 buffer int[64] repeat 13 11 12 10
arg_in: 1 buffer int[4] 10 11 12 13
arg_in: 2 buffer uint[64] repeat 0xC0A80003 0xC0A80001 0xC0A80002 0xC0A80000

[test]
name: a pointer that is moved far outside first
kernel_name: far_pointer
arg_out: 0 buffer int[64] repeat 13 11 12 10
arg_in: 1 buffer int[4] 10 11 12 13
arg_in: 2 buffer uint[64] repeat 0xF0000003 0xF0000001 0xF0000002 0xF0000000
arg_in: 3 uint 0xF0000000

[test]
name: a far pointer that is chosen and kept across a barrier
kernel_name: far_pointer_across_barrier
arg_out: 0 buffer int[64] repeat 11 21 11 23
arg_in: 1 buffer int[4] 10 11 12 13
arg_in: 2 buffer int[4] 20 21 22 23
arg_in: 3 uint 0x7FFFFFFE

[test]
name: neighbours on both sides of the sign bit
kernel_name: across_the_sign_bit
arg_in: 0 buffer int[64] repeat 0
arg_out: 0 buffer int[64] repeat 1
arg_in: 1 uint 0x7FFFFFFD
!*/

kernel void less_argument(global int *out, global const int *table, global const long *key, long base) {
    out[get_global_id(0)] = table[key[get_global_id(0)] - base];
}

kernel void less_literal(global int *out, global const int *table, global const uint *key) {
    out[get_global_id(0)] = table[key[get_global_id(0)] - 0xC0A80000UL];
}

kernel void far_pointer(global int *out, global const int *table, global const uint *key, uint base) {
    global const int *by_key = table - base;
    out[get_global_id(0)] = by_key[key[get_global_id(0)]];
}

kernel void far_pointer_across_barrier(global int *out, global const int *even, global const int *odd,
                                       uint base) {
    uint id = get_global_id(0);
    global const int *by_key = (id & 1 ? odd : even) - base;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = by_key[base + (id & 1 ? id % 4 : 1)];
}

kernel void across_the_sign_bit(global int *out, uint first) {
    uint number = first + (uint)get_global_id(0);
    (out - first)[number] += 1;
}
