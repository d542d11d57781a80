// Copies between global and local memory. The work-items share the elements out and copy at
// once, so waiting is a barrier and events carry nothing.

#define COPIES(T, Moved, to_space, from_space, to_index, from_index) \
    event_t async_work_group_strided_copy(to_space T *to, const from_space T *from, size_t count, \
                                          size_t stride, event_t event) { \
        for (size_t i = get_local_linear_id(); i < count; i += items_in_group()) \
            ((to_space Moved *)to)[to_index] = ((const from_space Moved *)from)[from_index]; \
        return event; \
    } \
    event_t async_work_group_copy(to_space T *to, const from_space T *from, size_t count, \
                                  event_t event) { \
        return async_work_group_strided_copy(to, from, count, (size_t)1, event); \
    }

// Prefetching is only a hint, and is not taken.
#define TRANSFERS(T, Moved) \
    COPIES(T, Moved, local, global, i, i * stride) \
    COPIES(T, Moved, global, local, i * stride, i) \
    void prefetch(const global T *p, size_t count) {}

// 3-vectors are copied with their fourth components.
#define VECTOR_TRANSFERS(N, T) TRANSFERS(T##N, T##N)
#define ALL_TRANSFERS(T, ...) \
    TRANSFERS(T, T) TRANSFERS(T##3, T##4) EACH_EVEN_WIDTH(VECTOR_TRANSFERS, T)
EACH_TYPE(ALL_TRANSFERS, )

void wait_group_events(int count, event_t *events) { __ir_barrier(); }
