kernel void k(global int *a, int n) {
    int i = get_global_id(0);
    if (i < n)
        a[i] = 1;
}
// width: 8
// present: line 3, GuessedBranch
// count 1: masked_store
// count 1:  store.global
