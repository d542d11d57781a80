// A 5x5 box filter whose first id is the row, so that consecutive items are a row apart.
__kernel void box_filter(__global const float *in, __global float *out, const int width)
{
    const int row = get_global_id(0), col = get_global_id(1);
    float sum = 0.0f;
    for (int i = 0; i < 5; i++)
        for (int j = 0; j < 5; j++)
            sum += in[(row + i) * (width + 4) + col + j];
    out[row * width + col] = sum / 25.0f;
}
