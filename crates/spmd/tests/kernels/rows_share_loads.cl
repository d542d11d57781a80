kernel void k(global float *a, global float *b, global float *c, int n) {
    int col = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[row * n + i] * b[i * n + col];
    c[row * n + col] = sum;
}
// group: 16 16 1
// present: several rows true
