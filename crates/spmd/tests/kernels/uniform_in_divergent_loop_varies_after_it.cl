kernel void k(global int *limit, global int *table, global int *out) {
    int i = 0, sum = 0;
    while (sum < limit[get_global_id(0)])
        sum += table[i++];
    out[get_global_id(0)] = table[i];
}
// width: 8
// present: line 3, DivergentLoop
// present: line 4, Uniform { store: false }
// present: line 5, Gather
