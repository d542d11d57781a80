/*!
[config]
name: a mask for two fields a lane is right when constants fill the low registers
kernel_name: k
dimensions: 1
global_size: 15 0 0
local_size: 5 0 0

[test]
arg_in: 0 buffer uint[32] repeat 9
arg_out: 0 buffer uint[32] 3462780972 0 54734753 1 1695260798 2 3852257483 3 4028135392 4 1297056597 5 3520550386 6 1559077567 7 3204879508 8 606333385 9 3919800838 10 3835949139 11 102155368 12 3550923165 13 3856692986 14 9 9
!*/
kernel void k(global uint *pairs) {
    uint i = get_global_id(0), a = i;
#pragma unroll
    for (uint k = 0; k < 20; k++) a = (a ^ (7 * k + 3)) * (2 * k + 11) + k + 100;
    pairs[2 * i] = a;
    pairs[2 * i + 1] = i;
}
