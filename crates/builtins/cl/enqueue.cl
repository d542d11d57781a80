// Device-side enqueue. The runtime keeps the commands and their events, and takes only numbers, so that
// it never follows a pointer which the vectoriser or the checker has given a form of its own.
//
// A front end drafts a command step by step:
//
//     __enqueue_end(__enqueue_local(__enqueue_captures(__enqueue_begin(q, flags, range, block), p, n), bytes), ...)

ulong __host_queue_default(void);
ulong __host_queue_draft(ulong queue, ulong block);
ulong __host_queue_add(ulong draft, ulong part, ulong word);
// Gives the event if one is wanted, or else 0. A refusal is negative.
long __host_queue_submit(ulong draft, ulong wants_event);
ulong __host_queue_new_event(void);
ulong __host_queue_count_event(ulong event, long references);
ulong __host_queue_settle_event(ulong event, long status);
// It is 0 until the event is complete.
ulong __host_queue_event_time(ulong event, ulong with_children);
ulong __host_queue_watch_event(ulong event, ulong address);
// The largest group, the preferred multiple, or the size of a sub-group.
ulong __host_queue_group_limit(ulong which);

enum { RANGE_PART, CAPTURES_PART, LOCAL_PART, WAIT_PART };

#define BITS_OF(opaque) __builtin_astype(opaque, ulong)

SINCE(200) queue_t get_default_queue(void) { return __builtin_astype(__host_queue_default(), queue_t); }

// A local size of 0 leaves the choice to the runtime.
static ndrange_t range_of(ulong dimensions, ulong3 offset, ulong3 size, ulong3 group) {
    return __builtin_astype((ulong16)(dimensions, offset, size, group, (ulong4)0, (ulong2)0), ndrange_t);
}

#define RANGES(N, Sizes, sizes) \
    SINCE(200) ndrange_t ndrange_##N##D(Sizes size) { \
        return range_of((ulong)N, (ulong3)0, sizes(size), (ulong3)0); \
    } \
    SINCE(200) ndrange_t ndrange_##N##D(Sizes size, Sizes group) { \
        return range_of((ulong)N, (ulong3)0, sizes(size), sizes(group)); \
    } \
    SINCE(200) ndrange_t ndrange_##N##D(Sizes offset, Sizes size, Sizes group) { \
        return range_of((ulong)N, sizes(offset), sizes(size), sizes(group)); \
    }
#define ONE_SIZE(x) (ulong3)(x, 0, 0)
#define TWO_SIZES(x) (ulong3)(x[0], x[1], 0)
#define THREE_SIZES(x) (ulong3)(x[0], x[1], x[2])
RANGES(1, size_t, ONE_SIZE)
RANGES(2, const size_t *, TWO_SIZES)
RANGES(3, const size_t *, THREE_SIZES)

// Every child starts after its parent's last work-item, which suits all the flags.
ulong __enqueue_begin(queue_t queue, int flags, ndrange_t range, global void *block) {
    ulong draft = __host_queue_draft(BITS_OF(queue), (ulong)block);
    ulong16 words = __builtin_astype(range, ulong16);
    for (int at = 0; at < 10; at++) __host_queue_add(draft, RANGE_PART, words[at]);
    return draft;
}

ulong __enqueue_captures(ulong draft, const void *captures, ulong size) {
    for (ulong start = 0; start < size; start += 8) {
        ulong word = 0;
        for (ulong at = start; at < min(size, start + 8); at++)
            word |= (ulong)((const uchar *)captures)[at] << 8 * at;
        __host_queue_add(draft, CAPTURES_PART, word);
    }
    return draft;
}

ulong __enqueue_local(ulong draft, ulong size) {
    __host_queue_add(draft, LOCAL_PART, size);
    return draft;
}

int __enqueue_end(ulong draft, uint count, const clk_event_t *after, clk_event_t *event) {
    // The null event has the runtime refuse a list that disagrees with its count.
    if ((count == 0) != (after == 0))
        __host_queue_add(draft, WAIT_PART, 0);
    else
        for (uint at = 0; at < count; at++) __host_queue_add(draft, WAIT_PART, BITS_OF(after[at]));
    long outcome = __host_queue_submit(draft, event != 0);
    if (outcome > 0) *event = __builtin_astype(outcome, clk_event_t);
    return min(outcome, 0L);
}

SINCE(200) int enqueue_marker(queue_t queue, uint count, const clk_event_t *after, clk_event_t *event) {
    return __enqueue_end(__host_queue_draft(BITS_OF(queue), 0), count, after, event);
}

SINCE(200) clk_event_t create_user_event(void) {
    return __builtin_astype(__host_queue_new_event(), clk_event_t);
}

SINCE(200) bool is_valid_event(clk_event_t event) { return __host_queue_count_event(BITS_OF(event), 0); }
SINCE(200) void retain_event(clk_event_t event) { __host_queue_count_event(BITS_OF(event), 1); }
SINCE(200) void release_event(clk_event_t event) { __host_queue_count_event(BITS_OF(event), -1); }

SINCE(200) void set_user_event_status(clk_event_t event, int status) {
    __host_queue_settle_event(BITS_OF(event), status);
}

SINCE(200) void capture_event_profiling_info(clk_event_t event, int name, global void *value) {
    for (uint at = 0; at < 2; at++) ((global ulong *)value)[at] = __host_queue_event_time(BITS_OF(event), at);
    __host_queue_watch_event(BITS_OF(event), (ulong)value);
}

// The answers are the same for every block.
uint __get_kernel_work_group_size(void) { return __host_queue_group_limit(0); }
uint __get_kernel_preferred_work_group_size_multiple(void) { return __host_queue_group_limit(1); }

uint __get_kernel_max_sub_group_size_for_ndrange(ndrange_t range) { return __host_queue_group_limit(2); }

uint __get_kernel_sub_group_count_for_ndrange(ndrange_t range) {
    ulong3 group = max(__builtin_astype(range, ulong16).s789, 1UL);
    uint size = __get_kernel_max_sub_group_size_for_ndrange(range);
    return (group.x * group.y * group.z + size - 1) / size;
}
