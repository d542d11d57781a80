kernel void k(global const float2 *points, global float *sums) {
    sums[get_global_id(0)] = points[get_global_id(0)].x + points[get_global_id(0)].y;
}
// width: 8
// present: line 2, Bundled { store: false }
// absent: Strided
// absent: gather
