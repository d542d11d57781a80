// A seven-point stencil on a periodic 3D grid.
__kernel void diffuse(__global const float *in, __global float *out, const int n, const float rate)
{
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
#define AT(i, j, k) in[(((k) + n) % n * n + ((j) + n) % n) * n + ((i) + n) % n]
    const float here = AT(x, y, z);
    const float around = AT(x - 1, y, z) + AT(x + 1, y, z) + AT(x, y - 1, z) + AT(x, y + 1, z)
                       + AT(x, y, z - 1) + AT(x, y, z + 1);
    out[(z * n + y) * n + x] = here + rate * (around - 6.0f * here);
}
