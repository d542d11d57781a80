/*!
# What follows the barrier enters the cycle without one at two places: the sum's last line, and the
# loop's step. The expected values are from the same loop in Python.

[config]
name: region_that_is_irreducible
kernel_name: k

[test]
name: more items than the widest tile
dimensions: 1
global_size: 70 0 0
local_size: 70 0 0
arg_in: 0 buffer int[1] 5
arg_out: 1 buffer int[70] 703 703 703 703 703 703 703 703 703 703 703 703 703 703 \
    703 703 703 703 703 703 703 703 703 703 703 703 703 703 \
    703 703 703 703 703 703 703 703 703 703 703 703 408 355 \
    532 423 373 541 438 391 550 453 409 559 468 427 568 483 \
    445 577 498 463 586 513 481 595 528 499 604 543 517 613
!*/

kernel void k(global const int *rounds, volatile global int *out) {
    int id = get_local_id(0);
    out[id] = 0;
    for (int i = 0; i < *rounds; i++) {
        if (i % 2 == 0) {
            barrier(CLK_GLOBAL_MEM_FENCE);
            if ((id + i) % 3 == 0 || id < 40) {
                out[id] += 100;
                continue;
            }
            out[id] += id;
        } else {
            out[id] *= 2;
        }
        out[id] += 1;
    }
}
