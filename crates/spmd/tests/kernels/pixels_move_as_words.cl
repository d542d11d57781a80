kernel void k(global uchar4 *a) {
    a[get_global_id(0)] = a[get_global_id(0)].zyxw;
}
// width: 8
// count 1: i32x8 = load.global
// count 1: store.global
