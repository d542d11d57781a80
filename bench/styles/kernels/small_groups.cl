// Multiplies pairs of 6x6 matrices, each pair in a group of 6 by 6 work-items.
#define N 6

__kernel void multiply_small(__global const float *a, __global const float *b, __global float *c)
{
    __local float left[N][N], right[N][N];
    const int col = get_local_id(0), row = get_local_id(1);
    const int at = get_group_id(0) * N * N + row * N + col;

    left[row][col] = a[at];
    right[row][col] = b[at];
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0.0f;
    for (int k = 0; k < N; k++)
        sum += left[row][k] * right[k][col];
    c[at] = sum;
}
