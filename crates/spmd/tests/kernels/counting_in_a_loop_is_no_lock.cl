kernel void k(global int *found, global int *first, int n) {
    for (int i = 0; i < n; i++)
        if (i * i == get_group_id(0) && atomic_inc(found) == 0)
            *first = i;
}
// group: 1 1 1
// width: 8
// present: obstacle None, merges groups true
