__attribute__((noinline)) uint stir(uint x) {
#define ROUND x = (x ^ x >> 7) * 0x9E3779B1u + 1;
    ROUND ROUND ROUND ROUND ROUND ROUND ROUND ROUND ROUND ROUND
    return x;
}
kernel void k(global uint *p) {
    size_t i = get_global_id(0);
    p[i] = stir(stir(p[i]) + 1);
}
// width: 8
// present: line 8, VectorCall
// absent: SerialCall
