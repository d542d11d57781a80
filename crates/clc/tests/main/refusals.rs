//! Invalid programs are refused for the right reason.

use crate::support::assert_refused;

#[test]
fn invalid_statements() {
    for (statement, words) in [
        ("float4 a; float3 b; a + b;", "different types"),
        ("float4 a; a * 2.0;", "greater rank"),
        ("int4 a; float4 b = a;", "cannot convert"),
        ("int4 a; (float4)a;", "cannot cast"),
        ("float2 a; a.z;", "no components"),
        ("float2 a; a.xx = 1;", "repeats a component"),
        ("float2 a; &a.x;", "address of a vector's component"),
        ("float4 a = { 1, 2 };", "4 components"),
        ("float4 a; a++;", "cannot be applied"),
        ("switch (*p) { case 0 ... INT_MAX: ; }", "values in ranges"),
        ("int a[2] = { [0 ... 2] = 1 };", "names nothing"),
        ("int a[2] = { [0 ... 1] = ++*p };", "must be a constant"),
        ("int a[999][9999] = { [0 ... 998] = { [0 ... 9998] = 1 } };", "values in ranges"),
        ("(int4)(1, 2, 3);", "4 components"),
        ("int4 a; if (a) {}", "must be a scalar"),
        ("1.0f % 2;", "cannot be applied"),
        ("as_int(1L);", "size differs"),
        ("min(1, 1u);", "several overloads"),
        ("sqrt(1);", "several overloads"),
        ("max(1.0f, 1.0);", "several overloads"),
        ("dot(1.0f);", "no overloads"),
        ("nothing();", "not declared"),
        ("atomic_load(p);", "needs -cl-std=CL2.0"),
        ("local int *q = p;", "changes the address space"),
        ("(constant int *)p;", "changes the address space"),
        ("global int *q = 5;", "cannot convert"),
        ("const int a = 1; a++;", "'const'"),
        ("\"text\"[0] = 1;", "constant memory"),
        ("1 = 2;", "not an object"),
        ("int a[*p];", "must be an integer constant"),
        ("int a; int a;", "declared twice"),
        ("global int a;", "must be 'static'"),
        ("local int a = 1;", "cannot have an initialiser"),
        ("{ local int a; }", "outermost block"),
        ("register int a;", "'register'"),
        ("typeof(p) q;", "not declared"),
        ("break;", "not in a loop"),
        ("goto away;", "not defined"),
        ("goto in; ({ in: 1; });", "inside a statement expression"),
        ("switch (*p) { case 1: case 2 - 1: ; }", "two cases"),
        ("return 1;", "takes no value"),
        ("k(p);", "calls itself"),
        ("printf(p);", "cannot take"),
        ("__asm(\"%1\" : \"=r\"(*p));", "an operand that does not exist"),
        ("__asm(\"\" : \"r\"(*p));", "cannot stand here"),
    ] {
        assert_refused(&format!("kernel void k(global int *p) {{ {statement} }}"), "", words);
    }
}

#[test]
fn invalid_declarations() {
    for (source, words) in [
        ("int x = 1;", "must be constant"),
        ("constant int x;", "needs an initialiser"),
        ("int f(void); constant int x = f();", "must be a constant"),
        ("kernel int k() { return 0; }", "must return 'void'"),
        ("kernel void k(int *p) {}", "must point to global"),
        ("kernel void k(size_t n) {}", "depends on the device"),
        ("kernel void k(bool b) {}", "cannot take"),
        ("kernel void k(global int *global *p) {}", "pointer to a pointer"),
        ("void f(read_write image2d_t image) {}", "needs -cl-std=CL2.0"),
        ("void f(generic int *p) {}", "needs -cl-std=CL2.0"),
        ("void f(read_only image2d_t i) { write_imagef(i, (int2)(0), 1); }", "no overloads"),
        ("void f() { local int a; }", "outermost block of a kernel"),
        ("void f(int a, ...);", "variadic"),
        ("void (*constant f)(void) = 0;", "pointers to functions"),
        ("struct S { int a : 3; };", "bit-fields"),
        ("struct S { struct S inner; };", "a member cannot have the type"),
        ("int f(int); float f(int);", "another type"),
        ("void f() {} void f() {}", "defined twice"),
        ("static void f(); kernel void k() { f(); }", "never defined"),
        ("f() {}", "expected a type"),
        ("constant int x = 09;", "octal"),
        ("_Static_assert(0, \"why\");", "why"),
    ] {
        assert_refused(source, "", words);
    }
}

#[test]
fn what_changes_meaning_is_never_dropped() {
    for (attribute, words) in [
        (
            "intel_reqd_sub_group_size(16)",
            "sub-groups of 16 are required, but this device's have [8]",
        ),
        ("__intel_reqd_sub_group_size__(4)", "sub-groups of 4"),
        ("intel_reqd_workgroup_walk_order(1, 0, 2)", "in the order 0, 1, 2"),
        ("required_num_sub_groups(2)", "'required_num_sub_groups' is not supported"),
        ("constructor", "'constructor' is not supported"),
        ("enable_if(0, \"no\")", "'enable_if' is not supported"),
    ] {
        assert_refused(&format!("__attribute__(({attribute})) kernel void k() {{}}"), "", words);
    }
    for (source, words) in [
        ("kernel void k() { __attribute__((address_space(3))) int shared; }", "'address_space'"),
        ("typedef float m __attribute__((matrix_type(2, 2)));", "'matrix_type'"),
        ("enum __attribute__((aligned(16))) E { A };", "cannot be 'aligned'"),
        ("#pragma OPENCL SELECT_ROUNDING_MODE rtz", "would change results"),
        ("#pragma STDC FENV_ROUND FE_UPWARD", "would change results"),
        ("#pragma options align=packed", "would change results"),
        (
            "#pragma clang attribute push(__attribute__((packed)), apply_to = record)",
            "would change",
        ),
    ] {
        assert_refused(source, "", words);
    }
}

#[test]
fn invalid_directives() {
    for (source, words) in [
        ("#if 1", "no #endif"),
        ("#endif", "without #if"),
        ("#if 1 / 0\n#endif", "division by zero"),
        ("#bogus", "unknown directive"),
        ("#error stop here", "stop here"),
        ("#include \"nothing.h\"", "cannot find"),
        ("#define f(a, a)", "invalid macro parameter"),
        ("#define f(a) #b", "before a parameter"),
        ("#define f(a) a\nf(1, 2)", "takes 1 arguments"),
        ("#define f(a) a\nf(1", "not closed"),
        ("#define f(a) + ## a\nf(-)", "pasting"),
        ("/* open", "never ends"),
    ] {
        assert_refused(source, "", words);
    }
}

#[test]
fn a_device_without_pipes_and_blocks_says_so() {
    assert_refused("kernel void k(pipe int p) {}", "-cl-std=CL2.0", "pipes need");
    assert_refused(
        "kernel void k() { int (^b)(void) = ^{ return 1; }; }",
        "-cl-std=CL2.0",
        "blocks need",
    );
}
