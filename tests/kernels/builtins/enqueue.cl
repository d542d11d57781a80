/*!
[config]
name: device-side enqueue
clc_version_min: 20
build_options: -g
require_device_features: device_enqueue

[test]
name: each work-item that asks gets its own child, after all have ended
kernel_name: from_some_items
global_size: 20 0 0
arg_in: 0 buffer int[20] repeat 0
arg_out: 0 buffer int[20] 1 0 0 16 0 0 49 0 0 100 0 0 169 0 0 256 0 0 361 0

[test]
name: the same call from all work-items makes as many children
kernel_name: from_all_items
global_size: 70 0 0
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] 210

[test]
kernel_name: recursion
arg_in: 0 buffer int[1] 0
arg_in: 1 int 6
arg_out: 0 buffer int[1] 126

[test]
name: an event covers the children of its command
kernel_name: events
arg_in: 0 buffer int[2] 0 0
arg_out: 0 buffer int[2] 1234 0

[test]
kernel_name: local_memory_and_ranges
arg_in: 0 buffer int[6] repeat 0
arg_out: 0 buffer int[6] 22 21 20 32 31 30

[test]
kernel_name: refusals
arg_out: 0 buffer int[8] -102 -160 -57 -57 -51 -5 0 1
!*/

#define ENQUEUE(...) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, __VA_ARGS__)

kernel void from_some_items(global int *out) {
    int id = get_global_id(0);
    if (id % 3 == 0) ENQUEUE(ndrange_1D(id + 1), ^{ atomic_add(out + id, id + 1); });
    out[id] = 0;
}

kernel void from_all_items(global int *out) {
    ENQUEUE(ndrange_1D(3), ^{ atomic_inc(out); });
}

void descend(global int *out, int depth) {
    if (depth > 0) ENQUEUE(ndrange_1D(2), ^{ atomic_inc(out); descend(out, depth - 1); });
}

kernel void recursion(global int *out, int depth) { descend(out, depth); }

kernel void events(global int *out) {
    clk_event_t gate = create_user_event(), second, marker;
    ndrange_t one = ndrange_1D(1);
    ENQUEUE(one, 1, &gate, &second, ^{
        *out = *out * 10 + 2;
        ENQUEUE(one, ^{ *out = *out * 10 + 3; });
    });
    enqueue_marker(get_default_queue(), 1, &second, &marker);
    ENQUEUE(one, 1, &marker, NULL, ^{ *out = *out * 10 + 4; });
    ENQUEUE(one, ^{
        *out = 1;
        set_user_event_status(gate, CL_COMPLETE);
        release_event(gate);
    });
    release_event(marker);
    release_event(second);
    out[1] = is_valid_event(CLK_NULL_EVENT);
}

kernel void local_memory_and_ranges(global int *out) {
    size_t offset[] = {0, 2}, size[] = {3, 2}, group[] = {3, 1};
    ENQUEUE(ndrange_2D(offset, size, group), ^(local void *spare, local void *memory) {
        local int *row = memory;
        row[get_local_id(0)] = 10 * get_global_id(1) + get_global_id(0);
        *((local char *)spare + get_local_id(0)) = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_linear_id()] = row[2 - get_local_id(0)];
    }, 3u, 12u);
}

kernel void refusals(global int *out) {
    ndrange_t one = ndrange_1D(1);
    clk_event_t none = CLK_NULL_EVENT;
    queue_t nowhere = CLK_NULL_QUEUE;
    void (^nothing)(void) = ^{};
    size_t largest = get_kernel_work_group_size(nothing);
    out[0] = enqueue_kernel(nowhere, CLK_ENQUEUE_FLAGS_NO_WAIT, one, nothing);
    out[1] = ENQUEUE(ndrange_1D(2 * largest, 2 * largest), nothing);
    out[2] = ENQUEUE(one, 1, NULL, NULL, nothing);
    out[3] = ENQUEUE(one, 1, &none, NULL, nothing);
    out[4] = ENQUEUE(one, ^(local void *memory) {}, 0u);
    out[5] = ENQUEUE(one, ^(local void *memory) {}, 1u << 30);
    out[6] = ENQUEUE(ndrange_1D(largest, largest), nothing);
    out[7] = get_kernel_sub_group_count_for_ndrange(ndrange_1D(4, 4), nothing);
}
