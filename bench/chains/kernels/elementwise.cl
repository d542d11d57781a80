// The steps of an array expression, one kernel each, as an array library emits them.
#define STEP(name, expression) \
    __kernel void name(__global float *out, __global const float *a, __global const float *b, \
                       const float s, const int n) \
    { \
        const int i = get_global_id(0); \
        if (i < n) \
            out[i] = expression; \
    }

STEP(scale, a[i] * s)
STEP(add, a[i] + b[i])
STEP(multiply, a[i] * b[i])
STEP(shift, a[i] + s)
STEP(subtract, a[i] - b[i])
STEP(magnitude, fabs(a[i]))
STEP(at_least, fmax(a[i], s))
STEP(root, sqrt(a[i]))
