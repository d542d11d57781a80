kernel void k(global float4 *a) {
    a[get_global_id(0)].xyz = 1.0f;
}
// width: 8
// count 3: scatter.global
