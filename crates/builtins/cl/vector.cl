// Vector loads, stores and shuffles.

#define LOAD_COMPONENT(i) p[0x##i]
#define STORE_COMPONENT(i) p[0x##i] = data.s##i

#define LOAD(name, T, N, Stored, stride, space) \
    T##N name(size_t offset, const space Stored *p) { \
        p += offset * stride; \
        return (T##N)(COMPONENTS##N(LOAD_COMPONENT)); \
    }
#define LOADS(...) LOAD(__VA_ARGS__, ) LOAD(__VA_ARGS__, constant)

#define LOAD_AND_STORE(N, T) \
    LOADS(vload##N, T, N, T, N) \
    void vstore##N(T##N data, size_t offset, T *p) { \
        p += offset * N; \
        COMPONENTS##N(STORE_COMPONENT); \
    }
#define LOADS_AND_STORES(T, ...) EACH_WIDTH(LOAD_AND_STORE, T)
EACH_TYPE(LOADS_AND_STORES, )

// The aligned forms give a 3-vector the room of four.
#define ALIGNED_STRIDE(N) (N == 3 ? 4 : N)

#define HALF_LOADS(N, ...) \
    LOADS(vload_half##N, float, N, half, N) \
    LOADS(vloada_half##N, float, N, half, ALIGNED_STRIDE(N))
EACH_WIDTH(HALF_LOADS, )

#define SCALAR_HALF_LOADS(space) \
    float vload_half(size_t offset, const space half *p) { return p[offset]; } \
    float vloada_half(size_t offset, const space half *p) { return p[offset]; }
SCALAR_HALF_LOADS()
SCALAR_HALF_LOADS(constant)

#define HALF_STORE(N, T, mode) \
    void vstore_half##N##mode(T##N data, size_t offset, half *p) { \
        vstore##N(convert_half##N##mode(data), offset, p); \
    } \
    void vstorea_half##N##mode(T##N data, size_t offset, half *p) { \
        vstore##N(convert_half##N##mode(data), 0, p + offset * ALIGNED_STRIDE(N)); \
    }
#define HALF_STORES(mode, T) \
    void vstore_half##mode(T x, size_t offset, half *p) { p[offset] = convert_half##mode(x); } \
    void vstorea_half##mode(T x, size_t offset, half *p) { p[offset] = convert_half##mode(x); } \
    EACH_WIDTH(HALF_STORE, T, mode)
HALF_STORES(, float)
HALF_STORES(, double)
EACH_MODE(HALF_STORES, float)
EACH_MODE(HALF_STORES, double)

// With a constant mask, the optimiser turns the table back into registers.
#define SHUFFLED_COMPONENT(i) table[mask.s##i & last]
#define SHUFFLE(N, M, T, U) \
    T##N shuffle(T##M x, U##N mask) { \
        const private T *table = (const private T *)&x; \
        uint last = M - 1; \
        return (T##N)(COMPONENTS##N(SHUFFLED_COMPONENT)); \
    } \
    T##N shuffle2(T##M x, T##M y, U##N mask) { \
        T##M both[2] = {x, y}; \
        const private T *table = (const private T *)both; \
        uint last = 2 * M - 1; \
        return (T##N)(COMPONENTS##N(SHUFFLED_COMPONENT)); \
    }
#define SHUFFLES(T, I, U, ...) \
    EACH_EVEN_WIDTH(SHUFFLE, 2, T, U) EACH_EVEN_WIDTH(SHUFFLE, 4, T, U) \
    EACH_EVEN_WIDTH(SHUFFLE, 8, T, U) EACH_EVEN_WIDTH(SHUFFLE, 16, T, U)
EACH_TYPE(SHUFFLES, )
