//! What the module says of kernels, and the shape of the IR.

use crate::support::*;
use cruller_ir::{Access, ArgKind, ImageKind, Op, Space, Unroll};

#[test]
fn arguments_are_described_as_the_api_reports_them() {
    let source = "typedef struct { char a; long b; } Pair;
        __attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(uint4)))
        kernel void k(const global unsigned int *restrict a, volatile local Pair *b, Pair c, float3 d,
                      write_only image2d_t e, sampler_t f, short g) {}";
    let kernel = clean(source, "").kernels.remove(0);
    let described: Vec<_> = kernel.args.iter().map(|arg| (&*arg.type_name, arg.kind)).collect();
    assert_eq!(
        described,
        [
            ("uint*", ArgKind::Pointer(Space::Global)),
            ("Pair*", ArgKind::Pointer(Space::Local)),
            ("Pair", ArgKind::Bytes { size: 16, align: 8 }),
            ("float3", ArgKind::Bytes { size: 16, align: 16 }),
            ("image2d_t", ArgKind::Image(ImageKind::D2, Access::WriteOnly)),
            ("sampler_t", ArgKind::Sampler),
            ("short", ArgKind::Scalar { size: 2 }),
        ]
    );
    assert!(kernel.args[0].is_const && kernel.args[0].is_restrict && kernel.args[1].is_volatile);
    assert_eq!(kernel.attributes, "reqd_work_group_size(4,2,1) vec_type_hint(uint4)");
}

#[test]
fn groups_must_be_uniform_before_version_2_or_on_request() {
    let is_uniform = |options| clean("kernel void k() {}", options).kernels[0].uniform_groups;
    assert!(is_uniform("") && is_uniform("-cl-std=CL3.0 -cl-uniform-work-group-size"));
    assert!(!is_uniform("-cl-std=CL2.0"));
}

#[test]
fn only_products_within_one_expression_are_fused() {
    let fused = |body: &str| {
        let module = clean(&format!("float f(float a, float b) {{ {body} }}"), "");
        let func = module.functions.values().next().unwrap();
        func.insts().filter(|&inst| func.op(inst) == Op::Mad).count()
    };
    assert_eq!(fused("a += a * b; return b - a * a;"), 2);
    assert_eq!(fused("float c = a * b; return c + a;"), 0);
    assert_eq!(fused("{\n#pragma OPENCL FP_CONTRACT OFF\na += a * b; } return a * b + b;"), 1);
}

#[test]
fn unroll_requests_reach_the_loop_header() {
    let requests = |before: &str| {
        let module = clean(
            &format!("#define N 1\nvoid f(int n) {{\n{before}\nwhile (n--) for (;;) break; }}"),
            "",
        );
        let blocks = module.functions.values().flat_map(|func| func.blocks.values());
        blocks
            .map(|block| block.unroll)
            .filter(|&unroll| unroll != Unroll::Auto)
            .collect::<Vec<_>>()
    };
    assert_eq!(requests("#pragma unroll"), [Unroll::Always]);
    assert_eq!(requests("#pragma unroll N"), [Unroll::Never]);
    assert_eq!(requests("_Pragma(\"unroll 4\")"), [Unroll::Always]);
    assert_eq!(requests("__attribute__((opencl_unroll_hint(1)))"), [Unroll::Never]);
    assert_eq!(requests("#pragma unrol"), []);
}

#[test]
fn instructions_know_their_places() {
    let module = clean("#define AT(p) p[1]\nvoid f(global int *p) {\n    *p = AT(p) + 2;\n}", "");
    let func = module.functions.values().next().unwrap();
    let places: Vec<_> = func
        .insts()
        .map(|inst| (func.values[inst].loc.line, func.values[inst].loc.column))
        .collect();
    assert_eq!(places, [(3, 10), (3, 10), (3, 16), (3, 8)]);
    assert_eq!(module.files[0].name, "test.cl");
}

#[test]
fn a_private_table_that_never_changes_is_constant() {
    let spaces = |statement: &str| {
        let source =
            format!("int f(int i) {{ int t[16] = {{ 1, 2, 3 }}; {statement} return t[i]; }}");
        clean(&source, "").globals.values().map(|global| global.space).collect::<Vec<_>>()
    };
    assert_eq!(spaces(""), [Space::Constant]);
    assert_eq!(spaces("t[i]++;"), []);
    assert_eq!(spaces("int *p = t;"), []);
}

#[test]
fn attributes_that_the_device_can_honour_are_accepted() {
    let source = "__attribute__((intel_reqd_sub_group_size(8), intel_reqd_workgroup_walk_order(0, 1, 2)))
        kernel void k(global size_t *out, int n __attribute__((aligned(64)))) { *out = (size_t)&n; }";
    let module = clean(source, "");
    assert_eq!(module.kernels[0].attributes, "intel_reqd_sub_group_size(8)");
    assert!(module.functions[module.kernels[0].func].slots.values().any(|slot| slot.align == 64));
}
