kernel void k(global float *written, global float *updated) {
    int i = get_global_id(0);
    written[i] = updated[i]++;
}
// Only the buffer that is never read bypasses the caches.
// items: 1048576
// width: 16
// count 1: stream.global
// count 1: fence
