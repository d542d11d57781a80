__attribute__((intel_reqd_sub_group_size(4)))
kernel void k(global float *p) {
    size_t i = get_global_id(0);
    p[i] = exp(p[i]) + sub_group_shuffle_xor(p[i], 1);
}
// for: avx512-intel
// present: f32x32
// absent: f32x4
// absent: gather
