//! `printf` loses no line without saying so.

use crate::alone;
use crate::session::*;

/// Each work-item prints `lines` numbered lines. A long string that is not shown fills the buffer
/// with 4,000 of them.
fn print_numbers(items: usize, lines: usize) {
    let source = format!(
        r#"kernel void k(global uchar *unused) {{
            for (uint n = 0; n < {lines}; n++)
                printf("\n<%lu%.0s", get_global_id(0) * {lines} + n, "{}");
        }}"#,
        "x".repeat(4200)
    );
    let session = Session::new();
    let kernel = session.kernel(&source, "", session.buffer(&[0]));
    session.launch(kernel, items, items.min(64), &[]).unwrap();
    ok!(clFinish(session.queue));
}

fn numbers_in(output: &str) -> Vec<usize> {
    let digits = |line: &str| line.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    output.lines().filter_map(|line| digits(line.strip_prefix('<')?)).collect()
}

#[test]
fn a_launch_prints_more_than_its_buffer_holds() {
    const ITEMS: usize = 10 << 10;
    if alone::case().is_some() {
        return print_numbers(ITEMS, 1);
    }
    for threads in ["1", "3"] {
        let written = alone::run(0, &[("CRULLER_THREADS", threads), ("CRULLER_TIER", "fast")]);
        let mut numbers = numbers_in(&written.output);
        numbers.sort();
        assert!(numbers.into_iter().eq(0..ITEMS));
        assert_eq!(written.errors, "");
    }
}

#[test]
fn a_group_that_overfills_the_buffer_is_reported() {
    if alone::case().is_some() {
        return print_numbers(1, 5000);
    }
    let written = alone::run(0, &[]);
    let numbers = numbers_in(&written.output);
    assert!(numbers.len() > 3000 && numbers.iter().copied().eq(0..numbers.len()));
    assert_eq!(written.errors.matches("`printf` in `k` lost output").count(), 1);
}

#[test]
fn output_that_cannot_be_written_is_reported() {
    if alone::case().is_some() {
        unsafe { libc::dup2(libc::open(c"/dev/full".as_ptr(), libc::O_WRONLY), 1) };
        print_numbers(1, 1);
        std::process::exit(0);
    }
    assert!(alone::run(0, &[]).errors.contains("lost output: cannot write to standard output"));
}

#[test]
fn a_failed_assertion_fails_its_launch_and_says_where() {
    if alone::case().is_none() {
        let errors = alone::run(0, &[]).errors;
        let message =
            "app.cpp:12: f: global id: [5,0,0], local id: [1,0,0] Assertion `i != 5` failed.";
        return assert!(errors.contains(message), "{errors}");
    }
    let source = r#"#define TEXT(literal) (const char *)(ulong)literal
        kernel void k(global uchar *p) {
            ulong i = get_global_id(0);
            if (i == *p) __devicelib_assert_fail(TEXT("i != 5"), TEXT("app.cpp"), 12, TEXT("f"), i, 0, 0, get_local_id(0), 0, 0);
        }"#;
    for session in Session::on_each_device() {
        for (wrong, status) in [(200, CL_SUCCESS), (5, CL_OUT_OF_RESOURCES)] {
            let kernel = session.kernel(source, "-cl-std=CL3.0", session.buffer(&[wrong]));
            session.launch(kernel, 8, 4, &[]).unwrap();
            assert_eq!(call!(clFinish(session.queue)), status);
        }
    }
}
