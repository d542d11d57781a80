// A matrix-vector product as tuned for CPUs: each group is one work-item, which streams
// along its rows with float8.
__kernel void row_dots(__global const float *matrix, __global const float *vector,
                       __global float *result, const int columns, const int rows_each)
{
    for (int r = 0; r < rows_each; r++) {
        const int row = get_global_id(0) * rows_each + r;
        float8 sum = 0.0f;
        for (int k = 0; k < columns / 8; k++)
            sum += vload8(k, matrix + row * columns) * vload8(k, vector);
        const float4 folded = sum.lo + sum.hi;
        result[row] = folded.x + folded.y + folded.z + folded.w;
    }
}
