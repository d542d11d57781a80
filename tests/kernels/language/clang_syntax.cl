/*!
[config]
name: the syntax that Clang adds to OpenCL C

[test]
kernel_name: extensions
arg_in: 0 int 3
arg_out: 1 buffer int[10] 6 2 -1 11 7 0x3f800000 3 4 3 8
!*/

typedef enum : char { DOWN = -1, UP = 1 } direction;

#define FIRST_FROM(least) ({ __label__ found; int at = 0; \
    for (;; at++) if (at >= least) goto found; \
    found: at; })

[[nodiscard, gnu::always_inline]] static int twice(int x [[maybe_unused]]) { return 2 * x; }

kernel void extensions(int three, global int *out) {
    const __auto_type target = out;
    __auto_type *same = out;
    {
        __auto_type inner = twice(three);
        target[0] = inner;
    }
    same[1] = sizeof(direction) + UP;
    direction way = DOWN;
    out[2] = way;
    out[3] = FIRST_FROM(three) + FIRST_FROM(8);
    struct { int a, b[2]; } old = { a: three, .b = { [1] 4 } };
    out[4] = old.a + old.b[1];
    union bits { int whole; float real; };
    out[5] = ((union bits)(three / 3.0f)).whole;
    out[6] = __real__ three + __imag__ three;
    switch (three) {
    case 3: three++; [[fallthrough]];
    default: out[7] = three;
    }
    int hidden = 3;
    __asm__ volatile("" : "+r"(hidden) : : "memory");
    out[8] = hidden;
    out[9] = __builtin_choose_expr(sizeof(int) == 4, 8, (void)0);
}
