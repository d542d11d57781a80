kernel void k(global int *a, local int *shared, int n) {
    int id = get_local_id(0), own = a[get_global_id(0)], common = a[n];
    shared[id] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = shared[63 - id] + own + common;
}
// width: 8
// present: line 4, Barrier { saved: 1 }
// present: merges groups false
// absent: gather
