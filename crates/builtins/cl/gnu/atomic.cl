// GCC's `__atomic_` and `__sync_` functions, on plain variables of 32 and 64 bits. Their orders have
// the values of `memory_order`, and their scope is the device.

void __atomic_thread_fence(int order) {
    if (order != memory_order_relaxed) fence(memory_scope_device);
}
void __atomic_signal_fence(int order) {}
void __sync_synchronize(void) { fence(memory_scope_device); }

#define AS_ATOMIC(T) (volatile atomic_##T *)p

// `result` is the new value, in terms of `old` and `x`.
#define GNU_UPDATE(T, op, result) \
    T __atomic_fetch_##op(volatile T *p, T x, int order) { \
        fence_before(order, memory_scope_device); \
        T old = relaxed_##op(p, x); \
        fence_after(order, memory_scope_device); \
        return old; \
    } \
    T __atomic_##op##_fetch(volatile T *p, T x, int order) { \
        T old = __atomic_fetch_##op(p, x, order); \
        return result; \
    }
#define SYNC_UPDATE(T, op, result) \
    GNU_UPDATE(T, op, result) \
    T __sync_fetch_and_##op(volatile T *p, T x) { return __atomic_fetch_##op(p, x, __ATOMIC_SEQ_CST); } \
    T __sync_##op##_and_fetch(volatile T *p, T x) { return __atomic_##op##_fetch(p, x, __ATOMIC_SEQ_CST); }

#define GNU_ATOMIC(T) \
    T __atomic_load_n(const volatile T *p, int order) { return atomic_load_explicit(AS_ATOMIC(T), order); } \
    void __atomic_store_n(volatile T *p, T x, int order) { atomic_store_explicit(AS_ATOMIC(T), x, order); } \
    T __atomic_exchange_n(volatile T *p, T x, int order) { \
        return atomic_exchange_explicit(AS_ATOMIC(T), x, order); \
    } \
    bool __atomic_compare_exchange_n(volatile T *p, T *expected, T x, bool weak, int success, int failure) { \
        return atomic_compare_exchange_strong_explicit(AS_ATOMIC(T), expected, x, success, failure); \
    } \
    void __atomic_load(const volatile T *p, T *old, int order) { *old = __atomic_load_n(p, order); } \
    void __atomic_store(volatile T *p, const T *x, int order) { __atomic_store_n(p, *x, order); } \
    void __atomic_exchange(volatile T *p, const T *x, T *old, int order) { \
        *old = __atomic_exchange_n(p, *x, order); \
    } \
    bool __atomic_compare_exchange(volatile T *p, T *expected, const T *x, bool weak, int success, int failure) { \
        return __atomic_compare_exchange_n(p, expected, *x, weak, success, failure); \
    }

#define GNU_ATOMIC_REAL(T) \
    GNU_ATOMIC(T) \
    GNU_UPDATE(T, add, old + x) \
    GNU_UPDATE(T, sub, old - x) \
    GNU_UPDATE(T, min, fmin(old, x)) \
    GNU_UPDATE(T, max, fmax(old, x))
GNU_ATOMIC_REAL(float)
GNU_ATOMIC_REAL(double)

#define GNU_ATOMIC_INTEGER(T) \
    GNU_ATOMIC(T) \
    static T relaxed_nand(volatile T *p, T x) { \
        for (T old = __ir_atomic_load(p);;) { \
            T seen = __ir_atomic_compare_exchange(p, old, ~(old & x)); \
            if (seen == old) return old; \
            old = seen; \
        } \
    } \
    SYNC_UPDATE(T, add, old + x) \
    SYNC_UPDATE(T, sub, old - x) \
    SYNC_UPDATE(T, and, old & x) \
    SYNC_UPDATE(T, or, old | x) \
    SYNC_UPDATE(T, xor, old ^ x) \
    SYNC_UPDATE(T, nand, ~(old & x)) \
    GNU_UPDATE(T, min, min(old, x)) \
    GNU_UPDATE(T, max, max(old, x)) \
    T __sync_val_compare_and_swap(volatile T *p, T expected, T x) { \
        atomic_compare_exchange_strong(AS_ATOMIC(T), &expected, x); \
        return expected; \
    } \
    bool __sync_bool_compare_and_swap(volatile T *p, T expected, T x) { \
        return atomic_compare_exchange_strong(AS_ATOMIC(T), &expected, x); \
    } \
    T __sync_swap(volatile T *p, T x) { return __atomic_exchange_n(p, x, __ATOMIC_SEQ_CST); } \
    T __sync_lock_test_and_set(volatile T *p, T x) { return __sync_swap(p, x); } \
    void __sync_lock_release(volatile T *p) { __atomic_store_n(p, (T)0, __ATOMIC_RELEASE); }
GNU_ATOMIC_INTEGER(int)
GNU_ATOMIC_INTEGER(uint)
GNU_ATOMIC_INTEGER(long)
GNU_ATOMIC_INTEGER(ulong)

#define SYNC_EXTREME(T, name, op) \
    T __sync_fetch_and_##name(volatile T *p, T x) { return __atomic_fetch_##op(p, x, __ATOMIC_SEQ_CST); }
SYNC_EXTREME(int, min, min)
SYNC_EXTREME(int, max, max)
SYNC_EXTREME(uint, umin, min)
SYNC_EXTREME(uint, umax, max)
