kernel void k(global int *next, global float *data, int count) {
    for (int job = atomic_inc(next); job < count; job = atomic_inc(next))
        data[job] *= 2;
}
// width: 8
// present: obstacle None
// present: may wait false
