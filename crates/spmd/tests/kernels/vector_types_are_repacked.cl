kernel void k(global float8 *a, int n) {
    float8 sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * 2;
    a[get_global_id(0)] = sum;
}
// width: 1
// count 1: f32x8 = load.global
// count 1: store.global
