kernel void k(global int *a, int n) {
    int own[100];
    for (int i = 0; i < n; i++)
        own[i] = a[get_global_id(0)] + i;
    a[get_global_id(0)] = own[n / 2];
}
// width: 8
// present: line 4, Consecutive { store: true }
// absent: gather
// absent: scatter
