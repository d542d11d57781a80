/*!
[config]
name: a pointer that is made from a table's address as an integer, and chosen against another
global_size: 4

[test]
kernel_name: k
arg_out: 0 buffer int[4] 3 21 6 23
arg_in: 1 buffer int[4] 20 21 22 23
arg_in: 2 buffer uint[4] 0 9 3 4
!*/

constant int table[] = {1, 2, 3, 4, 5, 6};

kernel void k(global int *out, global const int *others, global const uint *key) {
    uint id = get_global_id(0), own = key[id];
    int found;
    if (own < 4) found = ((constant int *)((ulong)table + 8))[own];
    else found = others[id];
    out[id] = found;
}
