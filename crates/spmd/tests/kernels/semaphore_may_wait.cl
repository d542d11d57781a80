// It swaps what it has just seen, like a lock-free retry, but also repeats while that is zero.
kernel void k(volatile global int *count) {
    int seen;
    do seen = *count;
    while (seen == 0 || atomic_cmpxchg(count, seen, seen - 1) != seen);
}
// width: 8
// present: obstacle Some(SpinLock)
// present: may wait true
