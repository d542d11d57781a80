kernel void k(global int *lock, global int *total) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    *total += 1;
    atomic_xchg(lock, 0);
}
// width: 8
// present: obstacle Some(SpinLock)
