kernel void k(global int *a, local int *counts) {
    atomic_inc(&counts[a[get_global_id(0)]]);
    atomic_add(a, counts[0]);
}
// width: 8
// present: line 3, CombinedAtomic
// count 1: = atomic_
