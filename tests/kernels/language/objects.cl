/*!
[config]
name: structs as values, program-scope variables and generic pointers
clc_version_min: 20

[test]
kernel_name: values
arg_in: 0 int 3
arg_out: 1 buffer int[6] 3 4 13 0 6 8

[test]
kernel_name: program_scope
arg_out: 0 buffer int[4] 11 12 98 5

[test]
kernel_name: spaces
arg_out: 0 buffer int[3] 1 2 4
!*/
typedef struct { int a[2]; char b; } Item;

Item changed(Item item) {
    item.a[0]++;
    return item;
}

static int sum(const Item *item) { return item->a[0] + item->a[1] + item->b; }

kernel void values(int three, global int *out) {
    Item first = { { three }, 9 }, second = changed(first);
    out[0] = first.a[0];
    out[1] = changed(first).a[three - 3];
    out[2] = sum(&second);
    out[3] = (three < 0 ? first : (Item){ .b = 1 }).a[0];
    first = second = changed(changed(second));
    out[4] = first.a[0];
    out[5] = sum(&(Item){ { three, 5 } });
}

global int table[] = { 4, 5 };
global int *global last = &table[1];
constant char *constant names[] = { "a", "b" };

int next(void) {
    static int count = 10;
    return ++count;
}

kernel void program_scope(global int *out) {
    out[0] = next();
    out[1] = next();
    out[2] = *names[out[1] - out[0]];
    out[3] = *last;
}

int space_of(int *p) { return (to_global(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0); }

kernel void spaces(global int *out) {
    local int shared;
    int own;
    out[0] = space_of(out);
    out[1] = space_of(&shared);
    out[2] = space_of(&own);
}
