/*!
[config]
name: operations on shorts keep their width through a later comparison or extension
kernel_name: k
build_options: -cl-std=CL3.0
dimensions: 1
global_size: 1 0 0

[test]
arg_in: 0 buffer long[3] 4 1 -32768
arg_out: 1 buffer long[5] 2 77 -32768 0 2
!*/
kernel void k(global const long *in, global long *out) {
    out[0] = ctz(convert_ulong_sat((short)in[0]));
    if (min((int)(char)(in[1] * 2), 3) != 3) out[1] = 77;
    short negated = -convert_short_sat((double)in[2]);
    out[2] = negated;
    out[3 + (negated & 7)] = 0;
    out[4] = (uint)(ushort)(char)sub_group_shuffle(-3, 0) % 19;
}
