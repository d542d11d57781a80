kernel void k(global float *to, global const float *from, int n) {
    int row = get_global_id(0);
    for (int i = 0; i < n; i++)
        to[row * n + i] = 2 * from[row * n + i];
}
// Lanes that were work-items would lie a row apart.
// items: 64
// present: obstacle Some(OwnLoops)
// present: line 3, OwnLoop
// absent: gather
// absent: scatter
