/*!
[config]
clc_version_min: 30
build_options: -w
global_size: 8 0 0
local_size: 4 0 0

[test]
kernel_name: constant_divisor
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: missing_result
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: component
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: gone
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: declared_anew
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: out_of_step
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: reached
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: sound
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0
!*/

kernel void constant_divisor(global int *in, global int *out) {
    out[get_global_id(0)] = 1 / 0; // bug: integer division by zero
}

int positive_part(int x) {
    if (x > 0) return x;
}

kernel void missing_result(global int *in, global int *out) {
    positive_part(0);
    out[get_global_id(0)] = positive_part(in[0]); // bug: since `positive_part` ended without returning a value
}

kernel void component(global int *in, global int *out) {
    int4 v = in[1];
    int3 w = 0;
    w[in[3]] = 1; // bug: the index of a vector's component is out of range
    out[get_global_id(0)] = v[in[4]]; // bug: the index of a vector's component is out of range
}

private int *escape(int x) {
    int copy = x;
    private int *address = &copy;
    return address;
}

kernel void gone(global int *in, global int *out) {
    private int *kept;
    {
        int inner[2] = { 1, 2 };
        kept = inner;
    }
    *kept = 1; // bug: `inner` (private, 8 bytes), whose lifetime has ended
    out[get_global_id(0)] = *escape(1); // bug: `copy` (private, 4 bytes), whose lifetime has ended
}

kernel void declared_anew(global int *in, global int *out) {
    for (int i = 0; i < 2; i++) {
        int plain, array[2];
        if (i == 0) plain = array[in[1]] = 1;
        out[get_global_id(0)] = plain; // bug: from the variable `plain`
        out[get_global_id(0)] = array[in[1]]; // bug: from offset 4 of `array`
    }
}

void wait(void) {
    barrier(CLK_LOCAL_MEM_FENCE); // bug: in different turns of a loop
}

kernel void out_of_step(global int *in, global int *out) {
    for (int i = 0; i < 2; i++)
        if (i == get_local_id(0) % 2) wait();
}

kernel void reached(global int *in, global int *out) {
    if (in[1]) __builtin_unreachable(); // bug: is reached
}

// Items take different numbers of turns in a loop whose barrier none of them reaches, and a block's
// variable is alive again in each turn and after a jump past its declaration.
kernel void sound(global int *in, global int *out) {
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < get_local_id(0); i++)
            if (in[0]) barrier(CLK_LOCAL_MEM_FENCE);
        barrier(CLK_LOCAL_MEM_FENCE);
        int own[2] = { round, 1 };
        switch (round) {
            int late[2];
        default:
            late[round] = own[in[1]];
            out[get_global_id(0)] = late[round];
        }
    }
}
