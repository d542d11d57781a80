kernel void k(global float *sums, global const float *terms, int n) {
    int column = get_global_id(0);
    for (int i = 0; i < n; i++)
        sums[column] += terms[i * n + column];
}
// items: 64
// width: 1
// check: fadd
// not: store
// check: branch
// check: store.global
