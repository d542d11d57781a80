kernel void k(global float *in, global float *out, int width) {
    int at = get_global_id(0) * width + get_global_id(1);
    out[at] = in[at] * 2;
}
// group: 16 16 1
// present: lanes along Some(1)
// absent: gather
