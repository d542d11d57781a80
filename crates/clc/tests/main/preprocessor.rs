//! Macros, conditions, includes and the lexer's corners.

use crate::support::*;

/// What `text` expands to after `prelude`, without spaces.
#[track_caller]
fn expand(prelude: &str, text: &str) -> String {
    let source = format!(
        "{prelude}\n#define QUOTE_(...) #__VA_ARGS__\n#define QUOTE(...) QUOTE_(__VA_ARGS__)\nconstant char x[] = QUOTE({text});"
    );
    String::from_utf8(bytes_of_x(&clean(&source, ""))).unwrap().trim_end_matches('\0').to_owned()
}

#[track_caller]
fn holds(condition: &str) -> bool {
    expand(
        &format!("#define ONE 1\n#if {condition}\n#define R yes\n#else\n#define R no\n#endif"),
        "R",
    ) == "yes"
}

#[test]
fn a_macro_does_not_expand_within_itself() {
    assert_eq!(expand("#define a a b\n#define b a", "a"), "a a");
    assert_eq!(expand("#define f(x) x f\n#define g f(1)", "g(2)"), "1 f(2)");
    assert_eq!(expand("#define n n + 1\n#define id(x) x", "id(id(n))"), "n + 1");
}

#[test]
fn a_call_may_take_its_arguments_from_beyond_an_expansion() {
    assert_eq!(expand("#define twice(x) x x\n#define name twice", "name(3) name"), "3 3 twice");
    assert_eq!(
        expand(
            "#define NOTHING\n#define f() 1\n#define again(x) x",
            "f NOTHING () again(f NOTHING ())"
        ),
        "f () 1"
    );
}

#[test]
fn pasting_and_quoting_see_arguments_as_written() {
    let prelude =
        "#define N 4\n#define cat(a, b) a ## b\n#define wide(a, b) cat(a, b)\n#define str(a) #a";
    assert_eq!(
        expand(prelude, "cat(float, N) wide(float, N) cat(, N) cat(,) cat(<, <)"),
        "floatN float4 4 <<"
    );
    assert_eq!(expand(prelude, r#"str( N  +  "a\n" )"#), r#""N + \"a\\n\"""#);
}

#[test]
fn variadic_macros_have_the_standard_and_gnu_forms() {
    assert_eq!(expand("#define f(a, rest...) a[rest]", "f(1, 2, 3) f(1)"), "1[2, 3] 1[]");
    assert_eq!(expand("#define f(a, ...) g(a, ## __VA_ARGS__)", "f(1) f(1,2)"), "g(1) g(1,2)");
    assert_eq!(
        expand("#define f(a, ...) g(a __VA_OPT__(,) __VA_ARGS__)", "f(1) f(1,2)"),
        "g(1) g(1, 2)"
    );
}

#[test]
fn directives_work_inside_arguments() {
    assert_eq!(expand("#define id(x) x", "id(\n#ifdef id\nyes\n#else\nno\n#endif\n)"), "yes");
}

#[test]
fn conditions_compute_in_64_bits() {
    for condition in [
        "defined ONE && !defined(TWO) && UNKNOWN == 0",
        "-1 < 0 && -1 > 0u && 0xffffffff + 1 == 4294967296",
        "(0 && 1 / 0) || (1 ? 2 : 1 / 0) == 2",
        "-7 / 2 == -3 && -8 >> 1 == -4 && 'a' == 97 && 0b101 == 5",
        "__OPENCL_C_VERSION__ == CL_VERSION_1_2 && __OPENCL_VERSION__ == 310 && cl_khr_fp64",
        "!defined __GNUC__ && !defined linux && !defined __opencl_c_generic_address_space",
        "__has_attribute(packed) && !__has_attribute(nothing) && !__has_include(<nothing.h>)",
    ] {
        assert!(holds(condition), "{condition}");
    }
    assert!(!holds("ONE - 1"));
}

#[test]
fn skipped_groups_may_hold_anything() {
    let prelude = "#if 0\ndon't \"/*\"\n#bogus\n#if 1\n#else\n#endif\n/*\n#endif\n*/\n#elif 1\n#define R 1\n#else\n#error\n#endif";
    assert_eq!(expand(prelude, "R"), "1");
}

#[test]
fn lines_join_anywhere() {
    assert_eq!(
        expand("#def\\\nine LO\\\r\nNG 1\\\n2 +\\\n+ \"a\\\nb\" // c \\\n d", "LONG"),
        "12 ++ \"ab\""
    );
}

#[test]
fn line_directives_rename_places() {
    assert_eq!(expand("#line 100 \"other.cl\"", "__LINE__ __FILE__"), "102 \"other.cl\"");
    assert!(compile("#line 7 \"other.cl\"\n@", "").log.contains("other.cl:7:1"));
}

#[test]
fn options_define_macros_and_the_last_wins() {
    let module = clean(
        "constant char x[] = { A, B, F(2), EMPTY 5 };",
        "-w -DA -D B=1 -D B=\"1 + 2\" -DF(n)=n*n -DEMPTY=",
    );
    assert_eq!(bytes_of_x(&module), [1, 3, 4, 5]);
}

#[test]
fn a_standalone_source_needs_no_other_file() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::create_dir(directory.path().join("inner")).unwrap();
    std::fs::write(directory.path().join("inner/a.h"), "#pragma once\n#include \"b.h\"\n").unwrap();
    std::fs::write(directory.path().join("inner/b.h"), "constant char x[] = { FROM_EMBEDDED };")
        .unwrap();
    let source =
        b"#define STR(x) #x\n#include <embedded.h>\n#include STR(inner/a.h)\n#include <inner/a.h>";
    let options = format!("-I \"{}\"", directory.path().display());
    let first = compile_with(source, &options, &[("embedded.h", "#define FROM_EMBEDDED 9")]);
    drop(directory);
    let second = compile_with(&first.standalone, &options, &[]);
    assert_eq!(bytes_of_x(first.module.as_ref().unwrap()), [9]);
    assert_eq!(first.module.unwrap().to_bytes(), second.module.unwrap().to_bytes());
    assert_eq!(first.standalone, second.standalone);
}

#[test]
fn a_carriage_return_ends_a_line_by_itself() {
    let source = "// a\r#define A \\\r__LINE__\r\nconstant char x = A;\r";
    assert_eq!(bytes_of_x(&clean(source, "")), [4]);
}
