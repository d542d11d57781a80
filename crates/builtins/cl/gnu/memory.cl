// The functions of C's <string.h> that GCC and Clang have built in.

#define COPY_BYTES(to_space, from_space) \
    to_space void *__builtin_memcpy(to_space void *to, const from_space void *from, size_t size) { \
        for (size_t i = 0; i < size; i++) \
            ((to_space uchar *)to)[i] = ((const from_space uchar *)from)[i]; \
        return to; \
    } \
    to_space void *__builtin_memmove(to_space void *to, const from_space void *from, size_t size) { \
        bool backwards = (const generic void *)to > (const generic void *)from; \
        for (size_t i = 0; i < size; i++) { \
            size_t at = backwards ? size - 1 - i : i; \
            ((to_space uchar *)to)[at] = ((const from_space uchar *)from)[at]; \
        } \
        return to; \
    }
#define WRITE_BYTES(space) \
    COPY_BYTES(space, generic) \
    COPY_BYTES(space, constant) \
    space void *__builtin_memset(space void *to, int byte, size_t size) { \
        for (size_t i = 0; i < size; i++) ((space uchar *)to)[i] = byte; \
        return to; \
    } \
    void __builtin_bzero(space void *to, size_t size) { __builtin_memset(to, 0, size); }
WRITE_BYTES(private)
WRITE_BYTES(local)
WRITE_BYTES(global)
WRITE_BYTES(generic)

#define COMPARE_BYTES(a_space, b_space) \
    int __builtin_memcmp(const a_space void *a, const b_space void *b, size_t size) { \
        int difference = 0; \
        for (size_t i = 0; i < size && difference == 0; i++) \
            difference = ((const a_space uchar *)a)[i] - ((const b_space uchar *)b)[i]; \
        return difference; \
    } \
    int __builtin_strncmp(const a_space char *a, const b_space char *b, size_t size) { \
        for (size_t i = 0; i < size; i++) \
            if (a[i] != b[i] || a[i] == 0) return (uchar)a[i] - (uchar)b[i]; \
        return 0; \
    } \
    int __builtin_strcmp(const a_space char *a, const b_space char *b) { \
        return __builtin_strncmp(a, b, ULONG_MAX); \
    }
#define READ_BYTES(space) \
    COMPARE_BYTES(space, generic) \
    COMPARE_BYTES(space, constant) \
    size_t __builtin_strlen(const space char *text) { \
        size_t length = 0; \
        while (text[length] != 0) length++; \
        return length; \
    }
READ_BYTES(generic)
READ_BYTES(constant)

#define FIND_BYTE(space) \
    space void *__builtin_memchr(const space void *bytes, int byte, size_t size) { \
        for (space uchar *at = (space uchar *)bytes; size-- > 0; at++) \
            if (*at == (uchar)byte) return at; \
        return 0; \
    } \
    space char *__builtin_strchr(const space char *text, int byte) { \
        return __builtin_memchr(text, byte, __builtin_strlen(text) + 1); \
    }
FIND_BYTE(private)
FIND_BYTE(local)
FIND_BYTE(global)
FIND_BYTE(constant)
FIND_BYTE(generic)
