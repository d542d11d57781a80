kernel void k(global float4 *a) {
    a[get_global_id(0)] = a[get_global_id(0)].wzyx * 2.0f;
}
// width: 8
// count 8: f32x4 = load.global
// count 8: store.global
