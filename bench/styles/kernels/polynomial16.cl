// Horner's rule on float16, as written for devices with wide vector units.
__kernel void horner(__global const float16 *x, __global float16 *y,
                     __constant float *coefficients, const int degree)
{
    const size_t i = get_global_id(0);
    const float16 at = x[i];
    float16 sum = coefficients[0];
    for (int k = 1; k <= degree; k++)
        sum = mad(sum, at, coefficients[k]);
    y[i] = sum;
}
