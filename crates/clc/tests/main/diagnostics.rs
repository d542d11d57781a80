//! The build log as people read it.

use crate::support::*;
use insta::assert_snapshot;

#[test]
fn several_errors_are_reported_and_each_only_once() {
    let source = "kernel void k(global int *p) {
    int table[size];
    table[0] = p->first;
    p[0] = table[1] + missing;
    p[1] = missing
}
void f(float x) { return x; }
";
    assert_snapshot!(compile(source, "").log);
}

#[test]
fn notes_point_at_macros_and_earlier_declarations() {
    let source = "#define HALVE(x) ((x) >> 1)
int f(int n);
float f(float x) { return x; }
float g(float x) {
\treturn HALVE(x);
}
";
    assert_snapshot!(compile(source, "").log);
}

const DUBIOUS: &str = "#define M_PI 3
void f(global float *p) { global int *q = p; }
";

#[test]
fn warnings_do_not_fail_a_build() {
    let output = compile(DUBIOUS, "");
    assert!(output.module.is_some());
    assert_snapshot!(output.log);
}

#[test]
fn options_hide_warnings_or_make_them_errors() {
    clean(DUBIOUS, "-w");
    clean(DUBIOUS, "-w -Werror");
    assert_refused(DUBIOUS, "-Werror", "error: macro 'M_PI' is redefined");
}

#[test]
fn the_log_stays_short() {
    let log = compile(&"int;@;".repeat(10_000), "").log;
    assert!(log.len() < 20_000 && log.contains("too many errors"), "{log}");
}
