// Sub-group queries, votes, ballots and shuffles. A sub-group is a run of linear local ids, and
// has at most 32 of them, so a set of lanes is one uint.

uint get_max_sub_group_size(void) { return __ir_max_sub_group_size(); }

static uint sub_groups_for(uint items) {
    return (items + get_max_sub_group_size() - 1) / get_max_sub_group_size();
}

uint get_num_sub_groups(void) { return sub_groups_for(items_in_group()); }

uint get_enqueued_num_sub_groups(void) {
    return sub_groups_for(__ir_enqueued_local_size(0) * __ir_enqueued_local_size(1) *
                          __ir_enqueued_local_size(2));
}

uint get_sub_group_id(void) { return (uint)get_local_linear_id() / get_max_sub_group_size(); }

uint get_sub_group_local_id(void) {
    return (uint)get_local_linear_id() & (get_max_sub_group_size() - 1);
}

uint get_sub_group_size(void) {
    uint before = get_sub_group_id() * get_max_sub_group_size();
    return min(items_in_group() - before, get_max_sub_group_size());
}

void sub_group_barrier(cl_mem_fence_flags flags) { __ir_sub_group_barrier(); }

void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    if (flags != CLK_LOCAL_MEM_FENCE) fence_beyond_group(scope);
    __ir_sub_group_barrier();
}

// The first `count` lanes, from 1 to 32.
static uint first_lanes(uint count) { return UINT_MAX >> (32 - count); }
static uint all_lanes(void) { return first_lanes(get_max_sub_group_size()); }
static uint present_lanes(void) { return first_lanes(get_sub_group_size()); }
static uint active_lanes(void) { return __ir_sub_group_ballot(true); }
static uint own_lane(void) { return 1u << get_sub_group_local_id(); }
static uint earlier_lanes(void) { return own_lane() - 1; }
// Gives -1 for the empty set.
static int last_lane(uint lanes) { return 31 - (int)clz(lanes); }
static uint4 as_ballot(uint lanes) { return (uint4)(lanes, 0, 0, 0); }

uint4 get_sub_group_eq_mask(void) { return as_ballot(own_lane()); }
uint4 get_sub_group_lt_mask(void) { return as_ballot(earlier_lanes()); }
uint4 get_sub_group_le_mask(void) { return as_ballot(earlier_lanes() | own_lane()); }
uint4 get_sub_group_ge_mask(void) { return as_ballot(present_lanes() & ~earlier_lanes()); }
uint4 get_sub_group_gt_mask(void) { return get_sub_group_ge_mask() ^ get_sub_group_eq_mask(); }

int sub_group_non_uniform_any(int predicate) { return __ir_sub_group_ballot(predicate != 0) != 0; }
int sub_group_non_uniform_all(int predicate) { return __ir_sub_group_ballot(predicate == 0) == 0; }

// A function of the whole sub-group first waits for it, since a GPU's lanes may be apart.
#define TOGETHER(value) (__ir_sub_group_barrier(), value)
int sub_group_any(int predicate) { return TOGETHER(sub_group_non_uniform_any(predicate)); }
int sub_group_all(int predicate) { return TOGETHER(sub_group_non_uniform_all(predicate)); }
int sub_group_elect(void) { return (active_lanes() & earlier_lanes()) == 0; }

uint4 sub_group_ballot(int predicate) { return as_ballot(__ir_sub_group_ballot(predicate != 0)); }
int sub_group_inverse_ballot(uint4 ballot) { return (ballot.x & own_lane()) != 0; }
uint sub_group_ballot_bit_count(uint4 ballot) { return popcount(ballot.x & all_lanes()); }
uint sub_group_ballot_exclusive_scan(uint4 ballot) { return popcount(ballot.x & earlier_lanes()); }
uint sub_group_ballot_find_lsb(uint4 ballot) { return ctz(ballot.x); }
uint sub_group_ballot_find_msb(uint4 ballot) { return last_lane(ballot.x & all_lanes()); }

uint sub_group_ballot_inclusive_scan(uint4 ballot) {
    return popcount(ballot.x & (earlier_lanes() | own_lane()));
}

int sub_group_ballot_bit_extract(uint4 ballot, uint index) {
    uint2 pair = index < 64 ? ballot.lo : ballot.hi;
    return SELECT((index & 32) == 0, pair.x, pair.y) >> (index & 31) & 1;
}

#define LANE_EXCHANGES(T, ...) \
    T sub_group_shuffle(T x, uint lane) { return __ir_sub_group_shuffle(x, lane); } \
    T sub_group_shuffle_xor(T x, uint mask) { \
        return __ir_sub_group_shuffle(x, get_sub_group_local_id() ^ mask); \
    } \
    T sub_group_shuffle_up(T x, uint delta) { \
        return __ir_sub_group_shuffle(x, get_sub_group_local_id() - delta); \
    } \
    T sub_group_shuffle_down(T x, uint delta) { \
        return __ir_sub_group_shuffle(x, get_sub_group_local_id() + delta); \
    } \
    T sub_group_clustered_rotate(T x, int delta, uint size) { \
        uint lane = get_sub_group_local_id(); \
        return __ir_sub_group_shuffle(x, (lane & -size) | ((lane + delta) & (size - 1))); \
    } \
    T sub_group_rotate(T x, int delta) { \
        return sub_group_clustered_rotate(x, delta, get_max_sub_group_size()); \
    } \
    ELEMENTWISE T sub_group_broadcast(T x, BROADCAST uint lane) { \
        return TOGETHER(__ir_sub_group_shuffle(x, lane)); \
    } \
    ELEMENTWISE T sub_group_non_uniform_broadcast(T x, BROADCAST uint lane) { \
        return __ir_sub_group_shuffle(x, lane); \
    } \
    ELEMENTWISE T sub_group_broadcast_first(T x) { \
        return __ir_sub_group_shuffle(x, ctz(active_lanes())); \
    } \
    int sub_group_non_uniform_all_equal(T x) { \
        return sub_group_non_uniform_all(x == sub_group_broadcast_first(x)); \
    }
EACH_TYPE(LANE_EXCHANGES, )
