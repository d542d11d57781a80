// Atomic functions, in the forms of OpenCL C 1.0, 1.1 and 2.0.
//
// The IR's atomic operations are relaxed; fences around them give the stronger orders.

#define RELAXED_INTEGER(T, sign) \
    static T relaxed_add(volatile T *p, T x) { return __ir_atomic_add(p, x); } \
    static T relaxed_sub(volatile T *p, T x) { return __ir_atomic_add(p, -x); } \
    static T relaxed_and(volatile T *p, T x) { return __ir_atomic_and(p, x); } \
    static T relaxed_or(volatile T *p, T x) { return __ir_atomic_or(p, x); } \
    static T relaxed_xor(volatile T *p, T x) { return __ir_atomic_xor(p, x); } \
    static T relaxed_min(volatile T *p, T x) { return __ir_atomic_##sign##min(p, x); } \
    static T relaxed_max(volatile T *p, T x) { return __ir_atomic_##sign##max(p, x); }
RELAXED_INTEGER(int, s)
RELAXED_INTEGER(uint, u)
RELAXED_INTEGER(long, s)
RELAXED_INTEGER(ulong, u)

// Stores x until the value there is at least as good. A number beats NaN, and -0 is below +0.
#define RELAXED_EXTREME(T, I, name, beats) \
    static T relaxed_##name(volatile T *p, T x) { \
        I bits = __ir_atomic_load((volatile I *)p); \
        for (;;) { \
            T old = as_##T(bits); \
            if (!((x beats old) | isnan(old) | ((x == old) & (as_##I(x) beats bits)))) return old; \
            I seen = __ir_atomic_compare_exchange((volatile I *)p, bits, as_##I(x)); \
            if (seen == bits) return old; \
            bits = seen; \
        } \
    }
#define RELAXED_REAL(T, I) \
    static T relaxed_add(volatile T *p, T x) { return __ir_atomic_fadd(p, x); } \
    static T relaxed_sub(volatile T *p, T x) { return __ir_atomic_fadd(p, -x); } \
    RELAXED_EXTREME(T, I, min, <) \
    RELAXED_EXTREME(T, I, max, >)
RELAXED_REAL(float, int)
RELAXED_REAL(double, long)

#define EACH_ARITHMETIC_UPDATE(F, ...) \
    F(add, __VA_ARGS__) F(sub, __VA_ARGS__) F(min, __VA_ARGS__) F(max, __VA_ARGS__)
#define EACH_BITWISE_UPDATE(F, ...) F(and, __VA_ARGS__) F(or, __VA_ARGS__) F(xor, __VA_ARGS__)

#define LEGACY_UPDATE(op, T, prefix) \
    T prefix##_##op(volatile T *p, T x) { return relaxed_##op(p, x); }
#define LEGACY(T, prefix) \
    EACH_ARITHMETIC_UPDATE(LEGACY_UPDATE, T, prefix) \
    EACH_BITWISE_UPDATE(LEGACY_UPDATE, T, prefix) \
    T prefix##_inc(volatile T *p) { return __ir_atomic_add(p, (T)1); } \
    T prefix##_dec(volatile T *p) { return __ir_atomic_add(p, (T)-1); } \
    T prefix##_xchg(volatile T *p, T x) { return __ir_atomic_exchange(p, x); } \
    T prefix##_cmpxchg(volatile T *p, T expected, T x) { \
        return __ir_atomic_compare_exchange(p, expected, x); \
    }
LEGACY(int, atomic)
LEGACY(uint, atomic)
LEGACY(long, atomic)
LEGACY(ulong, atomic)
LEGACY(int, atom)
LEGACY(uint, atom)
LEGACY(long, atom)
LEGACY(ulong, atom)

float atomic_xchg(volatile float *p, float x) {
    return as_float(__ir_atomic_exchange((volatile int *)p, as_int(x)));
}

static void fence_before(memory_order order, memory_scope scope) {
    if ((order != memory_order_relaxed) & (order != memory_order_acquire)) fence(scope);
}

static void fence_after(memory_order order, memory_scope scope) {
    if ((order != memory_order_relaxed) & (order != memory_order_release)) fence(scope);
}

#define UNPACK(...) __VA_ARGS__

// Defines the forms of `name` that leave out the scope, or the order too.
#define DEFAULTS(R, give, name, parameters, ...) \
    SINCE(200) R name##_explicit(UNPACK parameters, memory_order order) { \
        give name##_explicit(__VA_ARGS__, order, memory_scope_device); \
    } \
    SINCE(200) R name(UNPACK parameters) { \
        give name##_explicit(__VA_ARGS__, memory_order_seq_cst, memory_scope_device); \
    }
#define READING(R, name, value, parameters, ...) \
    SINCE(200) R name##_explicit(UNPACK parameters, memory_order order, memory_scope scope) { \
        fence_before(order, scope); \
        R result = value; \
        fence_after(order, scope); \
        return result; \
    } \
    DEFAULTS(R, return, name, parameters, __VA_ARGS__)
#define WRITING(name, store, parameters, ...) \
    SINCE(200) void name##_explicit(UNPACK parameters, memory_order order, memory_scope scope) { \
        fence_before(order, scope); \
        store; \
        fence_after(order, scope); \
    } \
    DEFAULTS(void, , name, parameters, __VA_ARGS__)

#define FETCH(op, T) \
    READING(T, atomic_fetch_##op, relaxed_##op((volatile T *)p, x), \
            (volatile atomic_##T *p, T x), p, x)

#define COMPARE_EXCHANGE(T, I, name) \
    SINCE(200) bool name##_explicit(volatile atomic_##T *p, T *expected, T x, \
                                    memory_order success, memory_order failure, \
                                    memory_scope scope) { \
        I wanted = as_##I(*expected); \
        fence_before(success, scope); \
        I seen = __ir_atomic_compare_exchange((volatile I *)p, wanted, as_##I(x)); \
        fence_after(failure == memory_order_relaxed ? success : failure, scope); \
        if (seen != wanted) *expected = as_##T(seen); \
        return seen == wanted; \
    } \
    SINCE(200) bool name##_explicit(volatile atomic_##T *p, T *expected, T x, \
                                    memory_order success, memory_order failure) { \
        return name##_explicit(p, expected, x, success, failure, memory_scope_device); \
    } \
    SINCE(200) bool name(volatile atomic_##T *p, T *expected, T x) { \
        return name##_explicit(p, expected, x, memory_order_seq_cst, memory_order_seq_cst); \
    }

#define ATOMIC_TYPE(T, I) \
    SINCE(200) void atomic_init(volatile atomic_##T *p, T x) { *(volatile T *)p = x; } \
    READING(T, atomic_load, as_##T(__ir_atomic_load((volatile I *)p)), \
            (volatile atomic_##T *p), p) \
    READING(T, atomic_exchange, as_##T(__ir_atomic_exchange((volatile I *)p, as_##I(x))), \
            (volatile atomic_##T *p, T x), p, x) \
    WRITING(atomic_store, __ir_atomic_exchange((volatile I *)p, as_##I(x)), \
            (volatile atomic_##T *p, T x), p, x) \
    COMPARE_EXCHANGE(T, I, atomic_compare_exchange_strong) \
    COMPARE_EXCHANGE(T, I, atomic_compare_exchange_weak) \
    EACH_ARITHMETIC_UPDATE(FETCH, T)
#define ATOMIC_INTEGER(T) ATOMIC_TYPE(T, T) EACH_BITWISE_UPDATE(FETCH, T)
ATOMIC_INTEGER(int)
ATOMIC_INTEGER(uint)
ATOMIC_INTEGER(long)
ATOMIC_INTEGER(ulong)
ATOMIC_TYPE(float, int)
ATOMIC_TYPE(double, long)

READING(bool, atomic_flag_test_and_set, __ir_atomic_exchange((volatile int *)p, 1) != 0,
        (volatile atomic_flag *p), p)
WRITING(atomic_flag_clear, __ir_atomic_exchange((volatile int *)p, 0), (volatile atomic_flag *p), p)
