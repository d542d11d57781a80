kernel void k(global float *data, int n, int distance) {
    global float *row = data + get_global_id(0) * n;
    for (int i = 0; i < n; i++)
        row[i + distance] = 2 * row[i];
}
// items: 64
// present: is_tested: true
