//! Literals, constant expressions, layout and initial values.

use crate::support::*;

#[track_caller]
fn bits(ty: &str, expression: &str) -> u64 {
    let bytes =
        bytes_of_x(&clean(&format!("constant {ty} x = {expression};"), "-Wno-literal-range"));
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

#[track_caller]
fn assert_all(prelude: &str, conditions: &[&str]) {
    let assertions: String = conditions
        .iter()
        .map(|condition| format!("_Static_assert({condition}, \"\");\n"))
        .collect();
    clean(&format!("{prelude}\n#define IS(e, T) _Generic(e, T: 1, default: 0)\n{assertions}"), "");
}

#[test]
fn floats_are_rounded_once() {
    assert_eq!(bits("float", "0x1.000001p0f"), 0x3f80_0000);
    assert_eq!(bits("float", "0x1.00000100000000000000001p0f"), 0x3f80_0001);
    assert_eq!(bits("float", "0x1.8p-149f"), 2);
    assert_eq!(bits("float", "0x1.ffffffp127f"), 0x7f80_0000);
    assert_eq!(bits("float", "1.00000005960464477540f"), 0x3f80_0001);
    assert_eq!(bits("double", "0x.8p-1073"), 1);
    assert_eq!(bits("double", "M_PI"), std::f64::consts::PI.to_bits());
    assert_eq!(bits("float", "M_LOG2E_F"), u64::from(std::f32::consts::LOG2_E.to_bits()));
    // Just above the tie between 1 and the next half, which a float in between would lose.
    assert_eq!(bits("half", "0x1.00200000001p0"), 0x3c01);
    assert_eq!(bits("half", "-HALF_MAX"), 0xfbff);
}

#[test]
fn literals_and_operators_have_the_types_of_c() {
    assert_all(
        "",
        &[
            "IS(2147483647, int) && IS(2147483648, long) && IS(0x80000000, uint) && IS(1ul, ulong)",
            "IS(1ll + 1ul, long long) && IS(1ull, unsigned __int128) && sizeof(long long) == 16 && -1ll < 1ul",
            "IS('a', int) && IS(1.0, double) && IS(1.0h, half) && IS(true, bool) && IS(sizeof 1, size_t)",
            "IS((char)1 + (uchar)1, int) && IS(1u + 1l, long) && IS(1l + 1.0f, float) && IS((char)1 << 1l, int)",
            "IS((float4)(1) < 2, int4) && IS(!(double2)(1), long2) && IS(-(uchar8)(1), uchar8)",
            "IS(((int8)(0)).hi.xy, int2) && IS((int3)(1) ? 1.0f : 2, float3) && vec_step(float3) == 4",
            "-1 / 2u == 0x7fffffff && (1 << 33) == 2 && (uchar)300 == 44 && '\\377' == -1 && (int)2.9 == 2",
        ],
    );
}

#[test]
fn overloads_are_chosen_as_in_clang() {
    assert_all(
        "constant float4 v = 1; constant char c = 1;",
        &[
            "IS(pow(1.0f, 2), float) && IS(pow(2, 1.0), double) && IS(mul24(c, 1), int) && IS(abs(c), uchar)",
            "IS(fmin(v, 0), float4) && IS(step(1.0f, v), float4) && IS(isnan(v), int4) && IS(isnan(1.0), int)",
            "IS(convert_uchar4_sat_rte(v), uchar4) && IS(vload2(0, &c), char2) && IS(as_ulong2(v), ulong2)",
        ],
    );
}

#[test]
fn enumerators_keep_values_beyond_int() {
    assert_all(
        "enum { A = 0x80000000, B }; enum E { C = 0xcbbb9d5dc1059ed8, D = 1 }; enum { N = -1 };",
        &[
            "B == 0x80000001 && A > 0 && C == 0xcbbb9d5dc1059ed8ul && sizeof(enum E) == 8 && IS(D, int) && N < 0",
        ],
    );
}

#[test]
fn structs_are_laid_out_as_attributes_and_pragmas_say() {
    let prelude = "
        struct A { char a; float3 b; char c; };
        struct __attribute__((packed)) B { char a; int b; };
        struct C { char a; short b __attribute__((aligned(8))); union { struct { int c, d; }; long e; }; };
        #pragma pack(push, 2)
        struct D { char a; long b; };
        #pragma pack(pop)
        typedef struct { char a; long b; } E;";
    assert_all(
        prelude,
        &[
            "sizeof(struct A) == 48 && sizeof(struct B) == 5 && sizeof(struct D) == 10 && sizeof(E) == 16",
            "__builtin_offsetof(struct C, b) == 8 && __builtin_offsetof(struct C, d) == 20 && _Alignof(struct C) == 8",
        ],
    );
}

#[test]
fn initialisers_follow_designators_and_omitted_braces() {
    let bytes = |source: &str| bytes_of_x(&clean(source, ""));
    assert_eq!(
        bytes("constant char x[][2] = { 1, 2, { 3 }, [3][1] = 4, 5 };"),
        [1, 2, 3, 0, 0, 0, 0, 4, 5, 0]
    );
    assert_eq!(
        bytes("constant struct { char a, b[2], c; } x = { .b[1] = 1, 2, .a = 3 };"),
        [3, 0, 1, 2]
    );
    assert_eq!(
        bytes("constant struct { char a[2], b; } x = { { 1, 2 }, 3, .a = { 4 } };"),
        [4, 0, 3]
    );
    assert_eq!(
        bytes("constant struct { char a[3]; char2 b; } x = { \"abc\", 1 };"),
        b"abc\0\x01\x01"
    );
    assert_eq!(
        bytes("constant union { char a; short b; } x[] = { 1, { .b = 0x203 } };"),
        [1, 0, 3, 2]
    );
    assert_eq!(
        bytes("constant char t[] = { 5, 6 }; constant char3 x = (char3)(t[1], (char2)(7));"),
        [6, 7, 7, 0]
    );
    assert_eq!(
        bytes("constant char x[][2] = { [0][1] = 9, [0 ... 1] = { 1 }, [3][0 ... 1] = 2, 3 };"),
        [1, 0, 1, 0, 0, 0, 2, 2, 3, 0]
    );
    assert_eq!(bytes("constant char x[] = \"a\" \"\\x41\\101\\u00e9\";"), b"aAA\xc3\xa9\0");
}

#[test]
fn addresses_are_constants() {
    let module =
        clean("constant int t[4] = { 0 }; constant int *constant x[] = { &t[3], t + 1, 0 };", "");
    let pointers = &module.globals.values().find(|global| global.name == "x").unwrap().pointers;
    assert_eq!(
        pointers.iter().map(|pointer| (pointer.at, pointer.addend)).collect::<Vec<_>>(),
        [(0, 12), (8, 4)]
    );
}
