// Reductions, scans and broadcasts over sub-groups and work-groups.

// One word per sub-group and one for the total, shared by all the work-group functions. Each
// ends with a barrier, so that the next may overwrite it. Linking sets its size, by its name.
static local ulong *group_scratch(void) {
    local ulong sub_group_totals[1];
    return sub_group_totals;
}

#define COMBINATIONS(T, I, U, least, greatest) \
    static T combine_add(T a, T b) { return a + b; } \
    static T combine_mul(T a, T b) { return a * b; } \
    static T combine_min(T a, T b) { return least(a, b); } \
    static T combine_max(T a, T b) { return greatest(a, b); }
EACH_INTEGER(COMBINATIONS, min, max)
EACH_REAL(COMBINATIONS, fmin, fmax)

#define BITWISE_COMBINATIONS(T, ...) \
    static T combine_and(T a, T b) { return a & b; } \
    static T combine_or(T a, T b) { return a | b; } \
    static T combine_xor(T a, T b) { return a ^ b; }
EACH_INTEGER(BITWISE_COMBINATIONS, )

#define IDENTITY_add(T) (T)0
#define IDENTITY_mul(T) (T)1
#define IDENTITY_min(T) (T)GREATEST_##T
#define IDENTITY_max(T) (T)LEAST_##T
#define IDENTITY_and(T) (T)-1
#define IDENTITY_or(T) (T)0
#define IDENTITY_xor(T) (T)0

// For when every work-item of the sub-group takes part.
#define WHOLE_SCAN(T, op) \
    static T scan_sub_group_##op(T x) { \
        x = TOGETHER(x); \
        for (uint step = 1; step < get_max_sub_group_size(); step *= 2) { \
            T joined = combine_##op(sub_group_shuffle_up(x, step), x); \
            x = SELECT(get_sub_group_local_id() >= step, joined, x); \
        } \
        return x; \
    }
#define WHOLE_SUB_GROUP(T, op) \
    WHOLE_SCAN(T, op) \
    T sub_group_scan_inclusive_##op(T x) { return scan_sub_group_##op(x); } \
    T sub_group_scan_exclusive_##op(T x) { \
        T before = sub_group_shuffle_up(sub_group_scan_inclusive_##op(x), 1u); \
        return SELECT(get_sub_group_local_id() > 0, before, IDENTITY_##op(T)); \
    } \
    T sub_group_reduce_##op(T x) { \
        return sub_group_shuffle(sub_group_scan_inclusive_##op(x), get_sub_group_size() - 1); \
    }

// For any set of active lanes. Each lane links to the member before it, and every step doubles
// the reach of the links. `span` bounds the number of members.
#define PART_OF_SUB_GROUP(T, op) \
    static T scan_lanes_##op(T x, uint members, uint span) { \
        int link = last_lane(members & earlier_lanes()); \
        for (uint step = 1; step < span; step *= 2) { \
            T joined = combine_##op(sub_group_shuffle(x, (uint)link), x); \
            int further = sub_group_shuffle(link, (uint)link); \
            x = SELECT(link >= 0, joined, x); \
            link = SELECT(link >= 0, further, link); \
        } \
        return x; \
    } \
    T sub_group_non_uniform_scan_inclusive_##op(T x) { \
        return scan_lanes_##op(x, active_lanes(), get_max_sub_group_size()); \
    } \
    T sub_group_non_uniform_scan_exclusive_##op(T x) { \
        int link = last_lane(active_lanes() & earlier_lanes()); \
        T before = sub_group_shuffle(sub_group_non_uniform_scan_inclusive_##op(x), (uint)link); \
        return SELECT(link >= 0, before, IDENTITY_##op(T)); \
    } \
    T sub_group_clustered_reduce_##op(T x, uint size) { \
        uint members = active_lanes() & first_lanes(size) << (get_sub_group_local_id() & -size); \
        return sub_group_shuffle(scan_lanes_##op(x, members, size), (uint)last_lane(members)); \
    } \
    T sub_group_non_uniform_reduce_##op(T x) { \
        return sub_group_clustered_reduce_##op(x, get_max_sub_group_size()); \
    }

#define SUB_GROUP_ARITHMETIC(T, ...) \
    WHOLE_SUB_GROUP(T, add) WHOLE_SUB_GROUP(T, min) WHOLE_SUB_GROUP(T, max) WHOLE_SCAN(T, mul) \
    PART_OF_SUB_GROUP(T, add) PART_OF_SUB_GROUP(T, mul) \
    PART_OF_SUB_GROUP(T, min) PART_OF_SUB_GROUP(T, max)
EACH_TYPE(SUB_GROUP_ARITHMETIC, )

#define SUB_GROUP_BITWISE(T, ...) \
    WHOLE_SCAN(T, and) WHOLE_SCAN(T, or) WHOLE_SCAN(T, xor) \
    PART_OF_SUB_GROUP(T, and) PART_OF_SUB_GROUP(T, or) PART_OF_SUB_GROUP(T, xor)
EACH_INTEGER(SUB_GROUP_BITWISE, )

#define LOGICAL(name, op) \
    int name##_logical_##op(int predicate) { return name##_##op(predicate != 0) & 1; }
#define SUB_GROUP_LOGICAL(op, ...) \
    LOGICAL(sub_group_non_uniform_reduce, op) \
    LOGICAL(sub_group_non_uniform_scan_inclusive, op) \
    LOGICAL(sub_group_non_uniform_scan_exclusive, op) \
    int sub_group_clustered_reduce_logical_##op(int predicate, uint size) { \
        return sub_group_clustered_reduce_##op(predicate != 0, size); \
    }
EACH_BITWISE_UPDATE(SUB_GROUP_LOGICAL, )

// `sub_groups_before` takes each sub-group's inclusive scan, and combines the first `count`
// sub-groups. One work-item scans their totals.
#define WORK_GROUP(T, op) \
    static T sub_groups_before_##op(T scanned, uint count) { \
        local T *totals = (local T *)group_scratch(); \
        if (get_sub_group_local_id() == get_sub_group_size() - 1) \
            totals[get_sub_group_id() + 1] = scanned; \
        __ir_barrier(); \
        if (get_local_linear_id() == 0) { \
            T sum = totals[0] = IDENTITY_##op(T); \
            for (uint i = 1; i <= get_num_sub_groups(); i++) \
                totals[i] = sum = combine_##op(sum, totals[i]); \
        } \
        __ir_barrier(); \
        T result = totals[count]; \
        __ir_barrier(); \
        return result; \
    } \
    SINCE(200) T work_group_reduce_##op(T x) { \
        return sub_groups_before_##op(scan_sub_group_##op(x), get_num_sub_groups()); \
    } \
    SINCE(200) T work_group_scan_inclusive_##op(T x) { \
        T scanned = scan_sub_group_##op(x); \
        return combine_##op(sub_groups_before_##op(scanned, get_sub_group_id()), scanned); \
    } \
    SINCE(200) T work_group_scan_exclusive_##op(T x) { \
        T scanned = scan_sub_group_##op(x); \
        T within = sub_group_shuffle_up(scanned, 1u); \
        T before = sub_groups_before_##op(scanned, get_sub_group_id()); \
        return SELECT(get_sub_group_local_id() > 0, combine_##op(before, within), before); \
    }

#define WORK_GROUP_FUNCTIONS(T, ...) \
    WORK_GROUP(T, add) WORK_GROUP(T, mul) WORK_GROUP(T, min) WORK_GROUP(T, max) \
    SINCE(200) T work_group_broadcast(T value, size_t x, size_t y, size_t z) { \
        local T *shared = (local T *)group_scratch(); \
        if ((__ir_local_id(0) == x) & (__ir_local_id(1) == y) & (__ir_local_id(2) == z)) \
            *shared = value; \
        __ir_barrier(); \
        T result = *shared; \
        __ir_barrier(); \
        return result; \
    } \
    SINCE(200) T work_group_broadcast(T value, size_t x, size_t y) { \
        return work_group_broadcast(value, x, y, (size_t)0); \
    } \
    SINCE(200) T work_group_broadcast(T value, size_t x) { \
        return work_group_broadcast(value, x, (size_t)0, (size_t)0); \
    }
WORK_GROUP_FUNCTIONS(int, )
WORK_GROUP_FUNCTIONS(uint, )
WORK_GROUP_FUNCTIONS(long, )
WORK_GROUP_FUNCTIONS(ulong, )
EACH_REAL(WORK_GROUP_FUNCTIONS, )

#define WORK_GROUP_BITWISE(op, ...) \
    WORK_GROUP(int, op) WORK_GROUP(uint, op) WORK_GROUP(long, op) WORK_GROUP(ulong, op) \
    SINCE(200) LOGICAL(work_group_reduce, op) \
    SINCE(200) LOGICAL(work_group_scan_inclusive, op) \
    SINCE(200) LOGICAL(work_group_scan_exclusive, op)
EACH_BITWISE_UPDATE(WORK_GROUP_BITWISE, )

SINCE(200) int work_group_any(int predicate) { return work_group_reduce_max(predicate != 0); }
SINCE(200) int work_group_all(int predicate) { return work_group_reduce_min(predicate != 0); }
