kernel void k(volatile global int *sum, global const float *in) {
    int old, seen = *sum;
    do {
        old = seen;
        seen = atomic_cmpxchg(sum, old, as_int(as_float(old) + in[get_global_id(0)]));
    } while (seen != old);
}
// width: 8
// present: obstacle None
// present: may wait false
