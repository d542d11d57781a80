//! `cruller test`: verdicts, messages, formats and exit statuses.

use crate::{Outcome, cruller, folder_with};

const KERNELS: &str = "
kernel void five(global float *out) { out[0] = 5; }
kernel void copy(global int *out, global const int *in) { out[get_global_id(0)] = in[get_global_id(0)]; }
kernel void copy_small(global int *out, global const int *in) { out[get_global_id(0)] = min(in[get_global_id(0)], 14); }
kernel void spin(volatile global int *flag) { while (*flag) {} }
kernel void stray(global int *out, ulong address) { *(global int *)address = 1; }
";

/// A file whose one test has these lines, the first of them on line 4.
fn file(test: &str) -> String {
    format!("/*!\n[config]\n[test]\n{test}\n!*/{KERNELS}")
}

fn run_files(files: &[(&str, &[u8])], options: &[&str]) -> Outcome {
    cruller(folder_with(files).path(), &[&["test", "."], options].concat(), &[])
}

fn run(test: &str, options: &[&str]) -> Outcome {
    run_files(&[("a.cl", file(test).as_bytes())], options)
}

const PASSING: &str = "kernel_name: five\narg_out: 0 buffer float[1] 5";

#[test]
fn wrong_answers_pass_only_for_piglit() {
    for expected in ["1 tolerance 0.1", "nan", "inf"] {
        let test = format!("kernel_name: five\narg_out: 0 buffer float[1] {expected}");
        run(&test, &[]).expect(1, &["[0] is 5.0"]);
        run(&test, &["--piglit-compat"]).expect(0, &["1 passed"]);
    }
}

/// Each verdict is the one that `cl-program-tester` gives.
#[test]
fn piglit_is_followed_in_its_corners() {
    let copy = "kernel_name: copy\narg_in: 1 buffer int[1] 100\narg_out: 0 buffer";
    for (test, verdict) in [
        (format!("{copy} uchar[4] 0 0 0 0 tolerance 300"), "pass"),
        (format!("{copy} int[1] 0 tolerance -1"), "pass"),
        (format!("{copy} int[1] REPEAT 100"), "pass"),
        (format!("{copy} int[1] Repeat 100"), "warn"),
        (format!("{copy} int[0] repeat 100"), "fail"),
        (format!("{PASSING}\nexpect_test_fail: False"), "warn"),
        (format!("{PASSING}\narg_in: 1 int repeat 1"), "warn"),
    ] {
        let text = run(&test, &["--piglit-compat", "--format=piglit"]).text;
        assert!(text.contains(&format!("{{\"result\": \"{verdict}\" }}")), "{test}\n{text}");
    }
}

#[test]
fn an_unwritten_element_fails() {
    run("kernel_name: five\narg_out: 0 buffer float[2] 5 0", &[])
        .expect(1, &["[1] was never written"]);
}

#[test]
fn an_expected_failure_must_happen() {
    run(&format!("{PASSING}\nexpect_test_fail: true"), &[]).expect(1, &["should not"]);
    run(&format!("{PASSING}1\nexpect_test_fail: true"), &[]).expect(0, &["1 passed"]);
}

#[test]
fn a_seed_repeats_a_random_failure() {
    let test = |greatest| {
        format!(
            "kernel_name: copy_small\nreference_kernel: copy\npasses: 40\nglobal_size: 16 0 0\n\
             arg_out: 0 buffer int[16] reference\narg_in: 1 buffer int[16] random 0 {greatest}"
        )
    };
    run(&test(14), &[]).expect(0, &["1 passed"]);
    let first = run(&test(15), &[]);
    first.expect(1, &["is 14, expected 15"]);
    let seed = first.text.split("--seed ").nth(1).unwrap().lines().next().unwrap();
    assert_eq!(run(&test(15), &["--seed", seed]).text, first.text);
}

#[test]
fn data_comes_from_npy_files() {
    let header =
        b"\x93NUMPY\x01\x00\x3a\x00{'descr': '>i4', 'fortran_order': False, 'shape': (2,), }\n";
    let data = [&header[..], &7i32.to_be_bytes(), &(-2i32).to_be_bytes()].concat();
    let run_with = |input: &str| {
        let test = format!(
            "kernel_name: copy\nglobal_size: 2\narg_out: 0 buffer int[2] 7 -2\n\
             arg_in: 1 buffer {input} file my data.npy"
        );
        run_files(&[("a.cl", file(&test).as_bytes()), ("my data.npy", &data)], &[])
    };
    run_with("int[2]").expect(0, &["1 passed"]);
    run_with("int[3]").expect(2, &["holds 2 values, not 3"]);
    run_with("float[2]").expect(2, &["astype('float32')"]);
}

#[test]
fn a_malformed_file_shows_the_line_and_the_cause() {
    for (test, message) in [
        ("colour: red", "a.cl:4: unknown key `colour`"),
        ("arg_in: 0 buffer int[3] 1 2", "a.cl:4: expected 3 values, found 2"),
        ("arg_in: 0 buffer int[3] 1 \\\n 2 \\\n x", "a.cl:6: `x` is not an integer"),
        ("arg_in: 0 buffer int[99999999999999999999] repeat 1", "limit of 1024 MiB"),
        ("arg_in: 0 int 1\narg_in: 0 int 2", "a.cl:5: argument 0 is given twice"),
        ("arg_in: 0 buffer uchar[1] random 0 300", "a bound that uchar can hold, found `300`"),
        ("arg_in: 0 buffer int[1] random 2 1", "the lower one first"),
        ("kernel_name: five\narg_out: 0 buffer float[1] reference", "no `reference_kernel`"),
        ("dimensions: 2\nglobal_size: 4", "a.cl:5: `global_size` needs 2 numbers"),
        ("global_size: 99999999999999 1 1", "a.cl:4: more work-groups than the limit"),
    ] {
        run(test, &[]).expect(2, &[message]);
    }
    let unclosed = file(PASSING).replace("!*/", "*/");
    run_files(&[("a.cl", unclosed.as_bytes())], &[]).expect(2, &["a.cl:2: a description must"]);
}

#[test]
fn files_are_read_as_people_save_them() {
    let clean =
        file("name:\tпять 五  \nkernel_name : five\narg_out:\t0 buffer float[1] \\ \n\t.5E1f ");
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [clean.as_bytes(), windows.as_bytes(), &wide] {
        run_files(&[("a.cl", content)], &["-v"]).expect(0, &["pass пять 五\n"]);
    }
}

#[test]
fn a_crash_or_a_hang_fails_its_file_alone() {
    let hang = file("kernel_name: spin\narg_in: 0 buffer int[1] 1");
    let crash = file("kernel_name: stray\narg_in: 0 buffer int[1] 1\narg_in: 1 ulong 8");
    let good = file(PASSING);
    let files = [("a.cl", hang.as_bytes()), ("b.cl", crash.as_bytes()), ("c.cl", good.as_bytes())];
    run_files(&files, &["-j1", "--timeout", "4"])
        .expect(1, &["timed out after 4s", "crashed", "repeat with --seed", "1 passed, 2 failed"]);
}

#[test]
fn names_stay_text_in_every_format() {
    let name = r#"<a & "b"> \ 100%"#;
    let test = format!("name: {name}\n{PASSING}");
    let json: serde_json::Value =
        serde_json::from_str(&run(&test, &["--format=json"]).text).unwrap();
    assert_eq!(json["files"][0]["tests"][0]["name"], name);
    run(&test, &["--format=junit"]).expect(0, &[r#"name="&#60;a &#38; &#34;b&#34;&#62; \ 100%""#]);
    let lines = r#"PIGLIT: {"subtest": {"<a & \"b\"> \\ 100%" : "pass"}}
PIGLIT: {"result": "pass" }"#;
    run(&test, &["--format=piglit"]).expect(0, &[lines]);
    for option in ["--list", "--verbose"] {
        run(&format!("name: \x1b[2J\n{PASSING}"), &[option]).expect(0, &[r"\u{1b}[2J"]);
    }
}

#[test]
fn headers_are_found_beside_the_file() {
    let source = file(PASSING).replace("= 5;", "=\n#include \"five.h\"\n;");
    let folder = folder_with(&[("a.cl", source.as_bytes()), ("five.h", b"5")]);
    cruller(&crate::repository(), &["test", folder.path().to_str().unwrap()], &[])
        .expect(0, &["1 passed"]);
}

#[test]
fn messages_name_the_file_with_the_source() {
    let description = b"[config]\nprogram_source_file: k.txt\nexpect_build_fail: false";
    run_files(&[("a.program_test", description), ("k.txt", b"\noops")], &[])
        .expect(1, &["k.txt:2:"]);
}

#[test]
fn filters_select_tests() {
    let tests = format!("name: good (1)\n{PASSING}\n[test]\nname: bad\n{PASSING}1");
    run(&tests, &["--filter", "good (1)"]).expect(0, &["1 passed, 0 failed"]);
    assert_eq!(run(&tests, &["--list", "--filter", "^b.d$"]).text, "./a.cl: bad\n");
    run(&tests, &["--filter", "absent"]).expect(2, &["matches no test"]);
}

#[test]
fn whole_files_build_fail_or_skip() {
    let run_config = |config: &str| {
        let text = format!("[config]\n{config}\n[program source]\nkernel void k() {{ oops; }}");
        run_files(&[("a.program_test", text.as_bytes())], &[])
    };
    run_config("expect_build_fail: true").expect(0, &["1 passed"]);
    run_config("clc_version_min: 10").expect(1, &["the build failed", "oops"]);
    run_config("expect_build_fail: false\nrequire_device_extensions: cl_none")
        .expect(0, &["needs cl_none", "1 skipped"]);
}

#[test]
fn a_file_without_a_test_is_an_error_unless_it_tests_the_build() {
    let described = |config| format!("/*!\n[config]\n{config}\n!*/{KERNELS}");
    for text in [
        String::new(),
        KERNELS.to_owned(),
        described("name: forgotten"),
        described("clc_version_min: 10\nkernel_name: five"),
    ] {
        let files = [("a.cl", text.as_bytes())];
        run_files(&files, &[]).expect(2, &["there is no test"]);
        run_files(&files, &["--piglit-compat"]).expect(0, &["1 passed"]);
    }
    for config in
        ["clc_version_min: 10", "build_options: -DX", "expect_build_fail: false\nkernel_name: five"]
    {
        run_files(&[("a.cl", described(config).as_bytes())], &[]).expect(0, &["1 passed"]);
    }
    let description = format!("[config]\nprogram_source_file: k.cl\n[test]\n{PASSING}");
    run_files(&[("a.program_test", description.as_bytes()), ("k.cl", KERNELS.as_bytes())], &[])
        .expect(0, &["1 passed, 0 failed"]);
}

#[test]
fn only_a_value_that_says_so_turns_the_checker_on() {
    let racing =
        "/*!\n[config]\n[test]\nkernel_name: k\nglobal_size: 2\narg_in: 0 buffer int[1] 0\n!*/
        kernel void k(global int *out) { *out = get_global_id(0); }";
    let folder = folder_with(&[("a.cl", racing.as_bytes())]);
    let run_with =
        |value| cruller(folder.path(), &["test", "-v", "."], &[("CRULLER_CHECK", value)]);
    run_with("1").expect(1, &["the checker found a bug"]);
    run_with("false").expect(0, &["1 passed"]);
    run_with("never").expect(0, &["ignoring CRULLER_CHECK=never", "1 passed"]);
}

#[test]
fn implementations_and_devices_are_chosen() {
    run(PASSING, &["--device", "cpu"]).expect(0, &["1 passed"]);
    run(PASSING, &["--device", "abacus"]).expect(2, &["no device matches `abacus`"]);
    run(PASSING, &["--against", "cruller"]).expect(0, &["1 passed"]);
    run(PASSING, &["--icd", "absent.so"]).expect(2, &["absent.so"]);
}
