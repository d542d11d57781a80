/*!
[config]
name: jumps, switches and statement expressions
global_size: 6 0 0

[test]
kernel_name: switches
arg_out: 0 buffer int[6] 11 10 1100 100 1000 11

[test]
kernel_name: into_a_loop
arg_out: 0 buffer int[6] 123 3 23 123 3123 23123

[test]
kernel_name: past_declarations
arg_out: 0 buffer int[6] 7 1 7 3 7 5

[test]
kernel_name: statement_expressions
arg_out: 0 buffer int[6] 0 0 1 5 14 14

[test]
kernel_name: gnu_forms
arg_out: 0 buffer int[6] -1 11 12 13 4 5
!*/
kernel void switches(global int *out) {
    int id = get_global_id(0), sum = 0;
    switch ((char)(id * 64)) {
    case 0:
        if (id == 4) {
            sum = 1000;
            break;
        }
        sum += 1;
    case 64:
        sum += id == 5 ? 11 : 10;
        break;
    case 128:
        sum = -1;
        break;
    case -128:
        sum = 1000;
    default:
        sum += 100;
    }
    out[id] = sum;
}

kernel void into_a_loop(global int *out) {
    int id = get_global_id(0), rounds = id / 4, digits = 0;
    switch (id % 3) {
        do {
        case 0: digits = digits * 10 + 1;
        case 2: digits = digits * 10 + 2;
        case 1: digits = digits * 10 + 3;
        } while (rounds--);
    }
    out[id] = digits;
}

kernel void past_declarations(global int *out) {
    int id = get_global_id(0);
    if (id % 2) goto odd;
    if (0) {
    odd:
        out[id] = id;
        return;
    }
    const int seven = 7;
    int table[seven] = { [seven - 1] = seven };
    out[id] = table[6] + table[id];
}

#define SQUARE(x) ({ __typeof__(x) once = (x); once * once; })

kernel void statement_expressions(global int *out) {
    int id = get_global_id(0), sum = 0;
    for (int n = 0; n < id;) sum += ({ if (n == 4) break; SQUARE(n++); });
    out[id] = sum;
}

kernel void gnu_forms(global int *out) {
    int id = get_global_id(0), next = id;
    out[id] = next++ ?: -1;
    switch (next) {
    case 2 ... 4: out[id] += 10;
    }
}
