// Pipes, as rings in which nobody ever waits. The front ends call these with the packet's size.
//
// Each end has a position that only grows, and each slot has a turn: 2 * lap while it is free in
// that lap, and one more while it is full. An end reserves slots whose turn has come by moving its
// position past them, and commits them by counting their turns up. With three slots:
//
//     writer reserves 2      positions 2, 0     turns 0 0 0     the reader finds none
//     writer commits         positions 2, 0     turns 1 1 0
//     reader takes 1         positions 2, 1     turns 2 1 0     the writer has room for two
//
// The runtime zeroes the header and the turns, and sets the first two fields.

#define WRITER 0
#define READER 1

typedef struct {
    uint packet_size;
    uint capacity;
    struct {
        ulong position __attribute__((aligned(128)));
    } ends[2];
} pipe_header;

static global pipe_header *header_of(__pipe_t pipe) { return (global pipe_header *)pipe; }
static global uint *turns_of(__pipe_t pipe) { return (global uint *)(header_of(pipe) + 1); }

// A reservation has its first slot in the low half, and its number of slots in the high one.
static uint first_slot(reserve_id_t id) { return __builtin_astype(id, ulong); }
static uint slot_count(reserve_id_t id) { return __builtin_astype(id, ulong) >> 32; }
static reserve_id_t reservation(ulong bits) { return __builtin_astype(bits, reserve_id_t); }

// Clang's invalid id has all bits set.
SINCE(200) bool is_valid_reserve_id(reserve_id_t id) {
    return (slot_count(id) != 0) & (first_slot(id) != UINT_MAX);
}

static uint slot_at(__pipe_t pipe, reserve_id_t id, uint index) {
    ulong slot = (ulong)first_slot(id) + index;
    uint capacity = header_of(pipe)->capacity;
    return SELECT(slot < capacity, slot, slot - capacity);
}

// With an early exit the loop would count as waiting, and let other work-items take the slots meanwhile.
static bool is_turn_of(__pipe_t pipe, uint end, ulong position, uint count) {
    uint capacity = header_of(pipe)->capacity;
    uint turn = 2 * (position / capacity) + end;
    uint mismatch = 0;
    for (uint slot = position % capacity; count > 0; count--) {
        mismatch |= __ir_atomic_load(turns_of(pipe) + slot) ^ turn;
        if (++slot == capacity) slot = 0, turn += 2;
    }
    return mismatch == 0;
}

static reserve_id_t reserve(__pipe_t pipe, uint end, uint count) {
    uint capacity = header_of(pipe)->capacity;
    if (count - 1 >= capacity) return reservation(0);
    global ulong *position = &header_of(pipe)->ends[end].position;
    for (;;) {
        ulong first = __ir_atomic_load(position);
        // If the slots are not ready and the position has not moved, the pipe is full or empty.
        bool is_ready = is_turn_of(pipe, end, first, count);
        ulong seen = __ir_atomic_compare_exchange(position, first, is_ready ? first + count : first);
        if (seen == first) {
            __ir_fence_device();
            return reservation(is_ready ? (ulong)count << 32 | first % capacity : 0);
        }
    }
}

static void commit(__pipe_t pipe, reserve_id_t id) {
    if (!is_valid_reserve_id(id)) return;
    __ir_fence_device();
    for (uint index = 0; index < slot_count(id); index++)
        __ir_atomic_add(turns_of(pipe) + slot_at(pipe, id, index), 1u);
}

// Null if there is no such packet, or if it is too small.
static global uchar *packet_at(__pipe_t pipe, reserve_id_t id, uint index, uint size) {
    global pipe_header *header = header_of(pipe);
    if (!is_valid_reserve_id(id) | (index >= slot_count(id)) | (size > header->packet_size)) return 0;
    global uchar *packets = (global uchar *)(turns_of(pipe) + header->capacity);
    return packets + (ulong)slot_at(pipe, id, index) * header->packet_size;
}

// The load stands right before its store, so the checker takes it for a copy, which may move padding.
static void copy_packet(uchar *to, const uchar *from, uint size) {
    for (size_t next = 0; next < size; next++) {
        const size_t at = next;
        uchar *const target = to + at;
        *target = from[at];
    }
}

#define PIPE_END(verb, end, Packet, to, from) \
    reserve_id_t __reserve_##verb##_pipe(__pipe_t pipe, uint count) { return reserve(pipe, end, count); } \
    reserve_id_t __work_group_reserve_##verb##_pipe(__pipe_t pipe, uint count) { \
        ulong bits = 0; \
        if (get_local_linear_id() == 0) bits = __builtin_astype(reserve(pipe, end, count), ulong); \
        return reservation(work_group_broadcast(bits, (size_t)0)); \
    } \
    reserve_id_t __sub_group_reserve_##verb##_pipe(__pipe_t pipe, uint count) { \
        ulong bits = 0; \
        if (get_sub_group_local_id() == 0) bits = __builtin_astype(reserve(pipe, end, count), ulong); \
        return reservation(sub_group_broadcast(bits, 0u)); \
    } \
    void __commit_##verb##_pipe(__pipe_t pipe, reserve_id_t id) { commit(pipe, id); } \
    void __work_group_commit_##verb##_pipe(__pipe_t pipe, reserve_id_t id) { \
        __ir_barrier(); \
        if (get_local_linear_id() == 0) commit(pipe, id); \
    } \
    void __sub_group_commit_##verb##_pipe(__pipe_t pipe, reserve_id_t id) { \
        __ir_sub_group_barrier(); \
        if (get_sub_group_local_id() == 0) commit(pipe, id); \
    } \
    int __##verb##_pipe(__pipe_t pipe, reserve_id_t id, uint index, Packet *own, uint size) { \
        global uchar *packet = packet_at(pipe, id, index, size); \
        if (!packet) return -1; \
        copy_packet((uchar *)to, (const uchar *)from, size); \
        return 0; \
    } \
    int __##verb##_pipe(__pipe_t pipe, Packet *own, uint size) { \
        if (size > header_of(pipe)->packet_size) return -1; \
        reserve_id_t id = reserve(pipe, end, 1u); \
        int status = __##verb##_pipe(pipe, id, 0u, own, size); \
        commit(pipe, id); \
        return status; \
    }
PIPE_END(write, WRITER, const void, packet, own)
PIPE_END(read, READER, void, own, packet)

uint __get_pipe_max_packets(__pipe_t pipe) { return header_of(pipe)->capacity; }

uint __get_pipe_num_packets(__pipe_t pipe) {
    ulong read = __ir_atomic_load(&header_of(pipe)->ends[READER].position);
    ulong written = __ir_atomic_load(&header_of(pipe)->ends[WRITER].position);
    return min(written - read, (ulong)__get_pipe_max_packets(pipe));
}
