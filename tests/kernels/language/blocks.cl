/*!
[config]
name: blocks
clc_version_min: 20
require_device_features: device_enqueue
global_size: 4 0 0

[test]
kernel_name: captures_when_made
arg_out: 0 buffer int[4] 107 117 127 137

[test]
kernel_name: nested
arg_in: 1 int 3
arg_out: 0 buffer int[4] 12 15 18 21

[test]
kernel_name: records_and_pointers
arg_out: 0 buffer int[4] 5 9 15 23
!*/

int (^const twice)(int) = ^(int x) { return 2 * x; };

kernel void captures_when_made(global int *out) {
    int tens = 10 * get_global_id(0);
    int (^add)(int) = ^int(int x) { return tens + x; };
    tens = -1;
    out[get_global_id(0)] = add(101) + twice(3);
}

kernel void nested(global int *out, int factor) {
    typedef int (^step)(int);
    int id = get_global_id(0);
    const step outer = ^(int x) {
        int sum = x + id;
        return ^{ return sum * factor; }();
    };
    out[id] = outer(4);
}

typedef struct { char tag; int4 lanes; } record;

kernel void records_and_pointers(global int *out) {
    int id = get_global_id(0), total = 0;
    record own = {2, (int4)(id, id * id, 3, 0)};
    int *sum = &total;
    void (^take)(int) = ^(int times) { *sum += times * own.lanes.x + own.lanes.y + own.lanes.z + own.tag; };
    take(3);
    out[id] = total;
}
