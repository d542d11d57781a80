// The device's half of printf: it appends a record, which the runtime formats later.
//
// A record is a multiple of 8 bytes: its length and its number of arguments as two uints, a
// (tag, bits) pair of ulongs per argument, then the format and each string argument.

#define STRING_TAG 2

typedef struct {
    uint used;
    uint capacity;
} printf_header;

static uint string_size(constant char *text) {
    uint size = 1;
    while (*text++) size++;
    return size;
}

static global char *append_string(global char *to, constant char *text) {
    while ((*to++ = *text++)) {}
    return to;
}

static constant char *string_argument(ulong address) {
    return address ? (constant char *)address : "(null)";
}

static COLD int append_record(global printf_header *header, constant char *format, const ulong *args, uint count) {
    uint length = 8 + 16 * count + string_size(format);
    for (uint i = 0; i < count; i++)
        if (args[2 * i] == STRING_TAG) length += string_size(string_argument(args[2 * i + 1]));
    length = (length + 7) & ~7u;

    // Once the buffer is full the counter stays put, so that it cannot wrap. It is then past the
    // capacity, which tells the runtime of the loss.
    if (__ir_atomic_load(&header->used) > header->capacity) return -1;
    ulong start = __ir_atomic_add(&header->used, length);
    global uint *record = (global uint *)((global char *)(header + 1) + start);
    if (start + length > header->capacity) {
        if (start + sizeof(uint) <= header->capacity) record[0] = 0;
        return -1;
    }

    record[0] = length;
    record[1] = count;
    global ulong *pairs = (global ulong *)(record + 2);
    for (uint i = 0; i < 2 * count; i++) pairs[i] = args[i];
    global char *text = append_string((global char *)(pairs + 2 * count), format);
    for (uint i = 0; i < count; i++)
        if (args[2 * i] == STRING_TAG) text = append_string(text, string_argument(args[2 * i + 1]));
    return 0;
}

// Only a kernel can ask for the buffer, so what asks is inlined at every call and must be small.
int __printf(constant char *format, const ulong *args, uint count) {
    return append_record((global printf_header *)__ir_printf_buffer(), format, args, count);
}
