/*!
[config]
name: a loop with two entries may lie in code that folds away
kernel_name: k
dimensions: 1

[test]
global_size: 1 0 0
local_size: 1 0 0
arg_out: 0 buffer uint[1] 7
!*/
kernel void k(global uint *out) {
    uint never = 0;
    long size = 0ul + get_global_size(0);
    for (uint round = 0;; round++) {
        if (round) {
            size += 0;
            ulong count = 0;
            if (0 < (short)never) goto inside;
            do {
            inside:;
            } while (count++, 0 < (ulong)(int)size);
        }
        break;
    }
    *out = 7;
}
