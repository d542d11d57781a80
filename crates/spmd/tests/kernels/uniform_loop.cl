kernel void k(global float *a, global float *b, global float *c, int n) {
    int col = get_global_id(0);
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i * n + col];
    c[col] = sum;
}
// width: 8
// present: line 4, UniformBranch
// present: line 5, Uniform { store: false }
// present: line 5, Consecutive { store: false }
// present: merges groups true
// absent: masked_
// absent: gather
