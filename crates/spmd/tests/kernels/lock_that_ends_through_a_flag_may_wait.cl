kernel void k(global int *lock, global int *total) {
    for (bool done = false; !done;)
        if (atomic_xchg(lock, 1) == 0) {
            *total += 1;
            atomic_xchg(lock, 0);
            done = true;
        }
}
// width: 8
// present: may wait true
