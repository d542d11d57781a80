// The device's half of printf: it appends a record, which the runtime formats later.
//
// A record is a multiple of 8 bytes: its length and its number of arguments as two uints, a
// (tag, bits) pair of ulongs per argument, then the format and each string argument.

#define INTEGER_TAG 0
#define STRING_TAG 2
#define ASSERTION_TAG 3

// A string may be in any address space.
#define ANYWHERE(literal) (const char *)(ulong)(literal)

typedef struct {
    uint used;
    uint capacity;
} printf_header;

static uint string_size(const char *text) {
    uint size = 1;
    while (*text++) size++;
    return size;
}

static global char *append_string(global char *to, const char *text) {
    while ((*to++ = *text++)) {}
    return to;
}

static const char *string_argument(ulong address) {
    return address ? (const char *)address : ANYWHERE("(null)");
}

// Takes the tag of a string off each pointer that the format does not print with %s.
static void find_strings(const char *format, ulong *args, uint count) {
    for (uint i = 0; i < count;) {
        while (*format && *format++ != '%') {}
        uint lanes = 0, in_vector = 0;
        char c;
        for (; (c = *format) != 0; format++) {
            if (c == 'v') in_vector = 1;
            else if (c == '*') i++;
            else if ((c >= '0') & (c <= '9')) lanes = in_vector * (10 * lanes + c - '0');
            else if (((c >= 'A') | (c == '%')) & (c != 'h') & (c != 'l') & (c != 'z')) break;
        }
        format += c != 0;
        if ((c == '%') | (i >= count)) continue;
        if ((c != 's') & (args[2 * i] == STRING_TAG)) args[2 * i] = INTEGER_TAG;
        i += max(lanes, 1u);
    }
}

static COLD int append_record(global printf_header *header, const char *format, ulong *args, uint count) {
    find_strings(format, args, count);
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
int __printf(const char *format, ulong *args, uint count) {
    return append_record((global printf_header *)__ir_printf_buffer(), format, args, count);
}

// What `assert` calls in SYCL. The runtime fails the launch with this message.
void __devicelib_assert_fail(const char *test, const char *file, int line, const char *function,
                             ulong x, ulong y, ulong z, ulong local_x, ulong local_y, ulong local_z) {
    ulong args[] = {
        STRING_TAG, (ulong)file, INTEGER_TAG, line, STRING_TAG, (ulong)function,
        INTEGER_TAG, x, INTEGER_TAG, y, INTEGER_TAG, z,
        INTEGER_TAG, local_x, INTEGER_TAG, local_y, INTEGER_TAG, local_z,
        STRING_TAG, (ulong)test, ASSERTION_TAG, 0,
    };
    __printf(ANYWHERE("%s:%d: %s: global id: [%lu,%lu,%lu], local id: [%lu,%lu,%lu] Assertion `%s` failed."),
             args, 11u);
}
