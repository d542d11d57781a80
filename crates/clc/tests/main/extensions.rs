//! What Clang adds to OpenCL C, as far as compiling can tell. The values are Clang's.

use crate::support::*;

#[track_caller]
fn assert_all(declarations: &str, conditions: &[&str]) {
    for condition in conditions {
        clean(&format!("{declarations}\n_Static_assert({condition}, \"\");"), "");
    }
}

#[test]
fn literals_and_types() {
    let declarations = "enum small : uchar; enum small : uchar { A = 255 }; enum : long { B };
        typedef unsigned wide __attribute__((mode(DI))); struct [[gnu::packed]] S { char c; int i; };";
    assert_all(
        declarations,
        &[
            "1'000 == 1000 && 0o17 == 15 && L'\u{e9}' == 233 && sizeof(1.0f16) == 2",
            "sizeof(enum small) == 1 && sizeof(B) == 8 && A == 255",
            "sizeof(unsigned _BitInt(128)) == 16 && sizeof(wide) == 8 && (wide)-1 > 0 && sizeof(struct S) == 5",
            "_Countof(int[3][4]) == 3 && _Generic(const int, int: 0, const int: 1)",
            "_Generic(__typeof_unqual__(const int), int: 1)",
            "_Generic((__attribute__((opencl_local)) int *_Nonnull)0, local int *: 1)",
            "__builtin_types_compatible_p(int[], int[2]) && !__builtin_types_compatible_p(int, uint)",
        ],
    );
}

#[test]
fn built_in_functions_of_constants_are_constants() {
    assert_all(
        "",
        &[
            "__builtin_clz(1) == 31 && __builtin_ctzl(8) == 3 && __builtin_popcountg((uchar)7) == 3",
            "__builtin_ffs(0) == 0 && __builtin_clrsb(-1) == 31 && __builtin_clzg(0u, 5) == 5",
            "__builtin_abs(-2) == 2 && __builtin_strlen(\"ab\") == 2 && __builtin_vectorelements(int3) == 3",
            "__builtin_align_up(17, 8) == 24 && __builtin_align_down(17, 8) == 16 && __builtin_is_aligned(8, 4)",
            "__builtin_fabsf(-2) == 2 && __builtin_fmax(1, 3) == 3 && __builtin_isnan(__builtin_nanf(\"\"))",
            "__builtin_bswap16(0x1234) == 0x3412 && __builtin_rotateleft8(0x81, 1) == 3",
            "__builtin_LINE() == 2 && __builtin_expect(4, 1) == 4 && __builtin_classify_type(1.0f) == 8",
        ],
    );
}

#[test]
fn predefined_macros() {
    assert_all(
        "",
        &[
            "sizeof(__INT64_C(1)) == 8 && __UINT32_C(0) - 1 > 0 && __INT_LEAST16_MAX__ == 32767",
            "sizeof(__INTMAX_TYPE__) == 16 && __LONG_LONG_MAX__ >> 126 == 1 && __WCHAR_WIDTH__ == 32",
            "__ATOMIC_SEQ_CST == 5 && __FLT16_MANT_DIG__ == 11 && __DBL_DECIMAL_DIG__ == 17",
            "__INCLUDE_LEVEL__ == 0 && sizeof(__FILE_NAME__) == sizeof(\"test.cl\")",
        ],
    );
}

#[test]
fn feature_tests_tell_the_truth() {
    assert_all(
        "",
        &[
            "__has_builtin(__builtin_sqrtf) && __has_builtin(__builtin_memmove) && __has_builtin(__builtin_bit_cast)",
            "__has_builtin(__sync_fetch_and_add) && !__has_builtin(__sync_nothing) && !__has_builtin(__builtin_alloca)",
            "__has_attribute(__deprecated__) && !__has_attribute(cleanup) && !__has_attribute(nothing)",
            "__has_c_attribute(nodiscard) == 202003 && __has_c_attribute(gnu::packed) && !__has_c_attribute(packed)",
            "__has_extension(c_static_assert) && !__has_feature(c_static_assert) && !__has_extension(blocks)",
            "__has_warning(\"-Wformat\") && !__has_warning(\"-Wnothing\") && !__is_identifier(__auto_type)",
        ],
    );
}

#[test]
fn a_file_can_be_embedded() {
    let source = b"constant uchar x[] = {\n#embed \"data\"\n, 0 };";
    assert_eq!(bytes_of_x(&compile_with(source, "", &[("data", "ab")]).module.unwrap()), b"ab\0");
}

#[test]
fn misuses_are_refused() {
    for (statement, words) in [
        ("__auto_type x;", "expected '='"),
        ("__auto_type *x = 1;", "does not fit"),
        ("enum : uchar { A = 256 };", "cannot hold 256"),
        ("{ __label__ a; a:; } goto a;", "not defined"),
        ("__atomic_fetch_add((global char *)p, 1, 0);", "cannot take"),
        ("__builtin_shufflevector((int2)0, (int2)0, 0, 4);", "cannot take"),
        ("__builtin_add_overflow(1.0f, 1, p);", "cannot take"),
        ("__builtin_sqrtf();", "cannot take"),
        ("int old __attribute__((unavailable(\"gone\"))); *p = old;", "unavailable: gone"),
    ] {
        assert_refused(&format!("kernel void k(global int *p) {{ {statement} }}"), "", words);
    }
}
