//! Past a limit the build is refused by name; just within it, the stack suffices.

use crate::support::*;
use cruller_clc::limits;

fn function(body: &str) -> String {
    format!("int g(int); int f(int x) {{ {body} }}")
}

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), middle.to_owned(), close.repeat(depth)].concat()
}

#[test]
fn nesting() {
    let forms = [
        ("return ", "(", "x", ")"),
        ("return ", "g(", "x", ")"),
        ("return ", "- ", "x", ""),
        ("return ", "(char)", "x", ""),
        ("return ", "x ? 1 : ", "x", ""),
        ("return ", "x || x && x | x ^ x & x == x < x << x + x * (", "x", ")"),
        ("", "x = ", "1", ""),
        ("", "{", "", "}"),
        ("", "while (x) ", "x--", ""),
        ("int ", "(", "y", ")"),
        ("int y = ", "{", "1", "}"),
    ];
    for (start, open, middle, close) in forms {
        let source = |depth| function(&format!("{start}{};", nested(open, middle, close, depth)));
        clean(&source(limits::NESTING as usize * 9 / 10), "-Wno-everything");
        assert_refused(&source(100_000), "-Wno-everything", "nesting exceeds the limit");
    }
    assert_refused(
        &format!("#if {}\n#endif", nested("(", "1", ")", 100_000)),
        "",
        "nesting in the preprocessor",
    );
    assert_refused(
        &format!("#define f(x) x\n{}", nested("f(", "1", ")", 2000)),
        "",
        "exceeds the limit",
    );
}

#[test]
fn long_expressions() {
    for link in [" + x", " && g(x)", ", x"] {
        let source = |terms: usize| function(&format!("return x{};", link.repeat(terms)));
        clean(&source(usize::from(limits::EXPRESSION_DEPTH) - 5), "-Wno-unused-value");
        assert_refused(&source(100_000), "-Wno-everything", "the depth of this expression");
    }
    let sums = nested("({ ", "x", &format!("{}; }})", " + x".repeat(5000)), 100);
    assert_refused(&function(&format!("return {sums};")), "", "the depth of this expression");
}

#[test]
fn long_chains_are_not_nesting() {
    let cases: String = (0..20_000).map(|n| format!("case {n}: ")).collect();
    clean(&function(&format!("switch (x) {{ {cases} return 1; }} return 0;")), "");
    clean(&function(&format!("{} x--; return 0;", "if (g(x)) x++; else ".repeat(20_000))), "");
}

#[test]
fn macro_expansion() {
    let doubling = |body: &str| {
        (0..40)
            .map(|n| format!("#define M{} {}\n", n + 1, body.replace('@', &format!("M{n}"))))
            .collect::<String>()
    };
    assert_refused(&format!("#define M0\n{}M40", doubling("@ @")), "", "the number of tokens");
    let pasting = "#define M0 x\n#define J(a) a ## a\n#define D(a) J(a)\n";
    assert_refused(&format!("{pasting}{}M40", doubling("D(@)")), "", "the number of tokens");
}

#[test]
fn includes() {
    let log = compile_with(b"#include \"again.h\"", "", &[("again.h", "#include \"again.h\"")]).log;
    assert!(log.contains("the depth of #include exceeds"), "{log}");
}

#[test]
fn types() {
    assert_refused(&format!("constant int {}x;", "*".repeat(1000)), "", "the depth of this type");
    assert_refused("typedef int huge[1L << 30][1L << 30];", "", "the size of this type");
    assert_refused("constant char x[] = { [1L << 35] = 1 };", "", "the size of all initial values");
}
