//! Which warnings a source draws, and the ways to control them.

use crate::support::*;

fn kernel(body: &str) -> String {
    format!("kernel void k(global int *o, global float *f, int n, uint u) {{\n{body}\n}}")
}

/// The names in the log, in order.
fn drawn(source: &str, options: &str) -> String {
    let output = compile(source, options);
    assert!(output.module.is_some(), "{}", output.log);
    let names = output.log.lines().filter_map(|line| line.rsplit_once("[-W")?.1.strip_suffix(']'));
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn mistakes_draw_their_warnings_and_sound_code_none() {
    for line in include_str!("warnings.txt").lines().filter(|line| !line.starts_with('#')) {
        let fields: Vec<_> = line.splitn(3, '|').map(str::trim).collect();
        let (declarations, body) = fields[2].split_once('@').unwrap_or(("", fields[2]));
        assert_eq!(
            drawn(&(declarations.to_owned() + &kernel(body)), fields[1]),
            fields[0],
            "{line}"
        );
    }
}

#[test]
fn what_a_macro_happens_to_give_is_no_mistake() {
    let macros =
        "#define NOTHING(x)\n#define SAME(a, b) a == b\n#define CHECK(x) x\n#define FLAG 4\n";
    let body = "if (n) NOTHING(1); *o = SAME(n, n); CHECK(n == n); *o = n && FLAG;";
    clean(&(macros.to_owned() + &kernel(body)), "");
}

#[test]
fn switches() {
    let source = kernel("if (n = 0) printf(\"%d\");");
    assert_eq!(drawn(&source, "-Wno-parentheses -Wsomething-else"), "format-insufficient-args");
    assert_eq!(drawn(&source, "-Wno-format"), "parentheses");
    assert_eq!(drawn(&source, "-Wno-everything -Wparentheses"), "parentheses");
    assert_eq!(drawn(&source, "-Wno-error=parentheses -Werror -Wno-format"), "parentheses");
    assert_refused(&source, "-Werror=parentheses", "error: this condition assigns");
}

#[test]
fn werror_spares_what_clang_would_accept() {
    let source = kernel("if (get_local_id(0)) barrier(CLK_LOCAL_MEM_FENCE);");
    assert_eq!(drawn(&source, "-Wall -Werror"), "divergent-barrier");
    assert_refused(&source, "-Werror=divergent-barrier", "must reach 'barrier'");
}

#[test]
fn pragmas() {
    let body = r#"
        #pragma clang diagnostic push
        #pragma GCC diagnostic ignored "-Wmultichar"
        #pragma clang diagnostic ignored "-Wdivergent-barrier"
        *o = 'ab';
        if (get_local_id(0)) barrier(CLK_LOCAL_MEM_FENCE);
        #pragma clang diagnostic pop
        _Pragma("clang diagnostic warning \"-Wmultichar\"")
        *o = 'ab';"#;
    assert_eq!(drawn(&kernel(body), "-Werror"), "multichar");
    let source = "#pragma GCC diagnostic error \"-Wmacro-redefined\"\n#define M_PI 3";
    assert_refused(source, "", "error: macro 'M_PI' is redefined");
}
