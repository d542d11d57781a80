/*!
# A char index wraps between two lanes. An unsigned one wraps in the inactive lanes before the
# first active one.

[config]
name: indices_that_wrap
kernel_name: k

[test]
name: back 3
dimensions: 1
global_size: 40 0 0
local_size: 40 0 0
arg_out: 0 buffer int[40] 5 6 0 1 1002 2003 3000 4001 5002 6003 4 1005 2006 3000 4001 5002 \
    6003 4 1005 2006 3000 4001 5002 6003 4 1005 2006 3000 4001 5002 6003 4 1005 2006 3000 4001 \
    5002 6003 4 1005
arg_in: 1 buffer int[256] repeat 0 1 2 3 4 5 6
arg_in: 2 uint 3

[test]
name: back 17
dimensions: 1
global_size: 40 0 0
local_size: 40 0 0
arg_out: 0 buffer int[40] 5 6 0 1 2 3 0 1 2 3 4 5 6 0 1 2 3 4 1005 2006 3000 4001 5002 6003 \
    4 1005 2006 3000 4001 5002 6003 4 1005 2006 3000 4001 5002 6003 4 1005
arg_in: 1 buffer int[256] repeat 0 1 2 3 4 5 6
arg_in: 2 uint 17
!*/

kernel void k(global int *out, global const int *table, uint back) {
    uint id = get_global_id(0);
    uchar narrow = id + 250;
    int sum = table[narrow];
    if (id >= back)
        sum += 1000 * table[id - back];
    out[id] = sum;
}
