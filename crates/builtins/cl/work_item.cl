// Work-item queries, barriers and fences.

#define QUERY(name, otherwise) \
    size_t get_##name(uint dimension) { \
        size_t last = SELECT(dimension == 2, (size_t)__ir_##name(2), (size_t)otherwise); \
        size_t later = SELECT(dimension == 1, (size_t)__ir_##name(1), last); \
        return SELECT(dimension == 0, (size_t)__ir_##name(0), later); \
    }

QUERY(global_id, 0)
QUERY(local_id, 0)
QUERY(group_id, 0)
QUERY(global_offset, 0)
QUERY(global_size, 1)
QUERY(local_size, 1)
QUERY(num_groups, 1)
SINCE(200) QUERY(enqueued_local_size, 1)

uint get_work_dim(void) { return __ir_work_dim(); }

SINCE(200) size_t get_global_linear_id(void) {
    size_t x = __ir_global_id(0) - __ir_global_offset(0);
    size_t y = __ir_global_id(1) - __ir_global_offset(1);
    size_t z = __ir_global_id(2) - __ir_global_offset(2);
    return (z * __ir_global_size(1) + y) * __ir_global_size(0) + x;
}

SINCE(200) size_t get_local_linear_id(void) {
    size_t row = __ir_local_id(2) * __ir_local_size(1) + __ir_local_id(1);
    return row * __ir_local_size(0) + __ir_local_id(0);
}

static uint items_in_group(void) {
    return __ir_local_size(0) * __ir_local_size(1) * __ir_local_size(2);
}

static void fence_beyond_group(memory_scope scope) {
    if (scope == memory_scope_device) __ir_fence_device();
    if (scope == memory_scope_all_svm_devices) __ir_fence_system();
}

static void fence(memory_scope scope) {
    if ((scope == memory_scope_device) | (scope == memory_scope_all_svm_devices))
        fence_beyond_group(scope);
    else
        __ir_fence_group();
}

void barrier(cl_mem_fence_flags flags) { __ir_barrier(); }
SINCE(200) void work_group_barrier(cl_mem_fence_flags flags) { __ir_barrier(); }

SINCE(200) void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    if (flags != CLK_LOCAL_MEM_FENCE) fence_beyond_group(scope);
    __ir_barrier();
}

// The specification orders memory only within the group, but programs use these between groups.
void mem_fence(cl_mem_fence_flags flags) {
    fence(flags & CLK_GLOBAL_MEM_FENCE ? memory_scope_device : memory_scope_work_group);
}
void read_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }
void write_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }

SINCE(200)
void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
    if (order == memory_order_relaxed) return;
    if (flags == CLK_LOCAL_MEM_FENCE)
        __ir_fence_group();
    else
        fence(scope);
}

SINCE(200) cl_mem_fence_flags get_fence(const void *pointer) {
    return __ir_in_local(pointer) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}
