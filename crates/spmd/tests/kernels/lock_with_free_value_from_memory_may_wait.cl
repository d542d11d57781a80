kernel void k(global int *lock, global int *total, global const int *free_value) {
    int unlocked = *free_value;
    while (atomic_cmpxchg(lock, unlocked, 1) != unlocked) {}
    *total += 1;
    atomic_xchg(lock, unlocked);
}
// width: 8
// present: obstacle Some(SpinLock)
// present: may wait true
