/*!
[config]
name: addresses of variables in initialisers and in integer arithmetic

[test]
name: pointers at program scope start at elements and members
kernel_name: follow
arg_in: 0 buffer int[4] 1 0 1 2
arg_out: 0 buffer int[4] 40 5 7 9

[test]
name: distances from variables, and their alignment
kernel_name: measure
arg_in: 0 buffer int[3] 30 6 4
arg_out: 0 buffer int[3] 2 3 0
!*/

constant int table[] = {10, 5, 30, 40};
constant int *constant elements[] = {&table[1], &table[3]};
constant struct { int first; char a, b, c, d; } record = {1, 7, 8, 9, 10};
constant char *constant members[] = {&record.b, &record.a, &record.c};

kernel void follow(global int *io) {
    io[0] = *elements[io[0]];
    io[1] = *elements[io[1]];
    io[2] = *members[io[2]];
    io[3] = *members[io[3]];
}

kernel void measure(global int *io) {
    constant int *entry = table;
    while (*entry < io[0]) entry++;
    io[0] = entry - table;

    local int squares[16];
    for (int i = 0; i < 16; i++) squares[i] = i * i;
    barrier(CLK_LOCAL_MEM_FENCE);
    local int *square = squares;
    while (*square < io[1]) square++;
    io[1] = square - squares;

    local int word;
    io[2] = (uint)(size_t)&word % io[2];
}
