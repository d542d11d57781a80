kernel void k(global float *sums, global const float *terms, int n) {
    int row = get_global_id(0);
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += terms[row * n + i];
    sums[row] = sum;
}
// items: 64
// absent: , OwnLoop
