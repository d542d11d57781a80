//! Crash reports, `gdb`, and the lines in profiles.

use crate::{Outcome, cruller, folder_with};
use std::process::Command;

const CRULLER: &str = env!("CARGO_BIN_EXE_cruller");

/// Line 1 is blank, so the numbers in the tests are those of this text.
const KERNELS: &str = "
typedef struct { int count; float4 colour; } cell;
float weight(float v, int k) {
    float w = v * 0.5f + k;
    return w;
}
kernel void smooth(global const float *in, global float *out, int n) {
    int i = get_global_id(0);
    local float tile[8];
    cell own = {i, (float4)(1, 2, 3, i)};
    tile[i % 8] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    float acc = 0;
    for (int k = 0; k < n; k++)
        acc += weight(tile[i % 8], k);
    for (char k = 65; k < 66; k++)
        acc += own.colour.w + k;
    out[i] = acc;
}
void put(global float *to, size_t index, float value) {
    to[index] = value * value;
}
kernel void wild(global const float *in, global float *out, int n) {
    size_t i = get_global_id(0);
    put(out, i == 70 ? (size_t)n << 28 : i, in[i]);
}
kernel void hot(global const float *in, global float *out, int n) {
    float a = in[get_global_id(0)];
    for (int k = 0; k < n; k++)
        a = sin(a) + 1;
    out[get_global_id(0)] = a;
}
";

/// A folder whose `k.cl` runs one of the kernels over 128 items.
fn folder(kernel: &str, n: u32, options: &str) -> tempfile::TempDir {
    let text = format!(
        "{KERNELS}/*!\n[config]\nbuild_options: {options} -w\n[test]\nkernel_name: {kernel}\n\
         global_size: 128 0 0\nlocal_size: 8 0 0\narg_in: 0 buffer float[128] repeat 10 11 12 13\n\
         arg_in: 1 buffer float[128] repeat 0\narg_in: 2 int {n}\n!*/\n"
    );
    folder_with(&[("k.cl", text.as_bytes())])
}

fn has_gdb() -> bool {
    cruller_skip::loaded("gdb", Command::new("gdb").arg("--version").output()).is_some()
}

fn debug(kernel: &str, commands: &[&str]) -> Outcome {
    let commands = commands.iter().flat_map(|command| ["-x", command]);
    let arguments: Vec<_> = ["debug", "--batch", "k.cl"].into_iter().chain(commands).collect();
    cruller(folder(kernel, 3, "").path(), &arguments, &[])
}

/// Runs `k.cl` under `gdb` with only the file's own options.
fn plain_gdb(folder: &tempfile::TempDir, commands: &[&str], settings: &[(&str, &str)]) -> Outcome {
    let mut arguments = vec!["run", "--", "gdb", "--batch", "-ex", "set breakpoint pending on"];
    arguments.extend(commands.iter().flat_map(|command| ["-ex", command]));
    arguments.extend(["--args", CRULLER, "debuggee", "k.cl"]);
    cruller(folder.path(), &arguments, settings)
}

#[test]
fn a_crash_names_its_kernel_line_work_item_and_argument_on_each_tier() {
    let folder = folder("wild", 1, "");
    for (tier, llvm, items) in [
        ("fast", "", "in work-item (70, 0, 0)"),
        ("opt", "", "in a work-item from (64, 0, 0) to (71, 0, 0)"),
        ("opt", "off", "in a work-item from (64, 0, 0) to (71, 0, 0)"),
    ] {
        let settings = [("CRULLER_TIER", tier), ("CRULLER_LLVM", llvm), ("CRULLER_WIDTH", "8")];
        let Outcome { status, text } = cruller(folder.path(), &["debuggee", "k.cl"], &settings);
        assert_eq!(status, None, "the signal ends the process: {text}");
        for fragment in ["kernel `wild` crashed", "k.cl:21:", items, "past the end of argument"] {
            assert!(text.contains(fragment), "no `{fragment}` on {tier} in:\n{text}");
        }
    }
}

#[test]
fn gdb_shows_variables_and_ids_after_a_barrier() {
    if !has_gdb() {
        return;
    }
    let commands = [
        "break k.cl:5 if global_id[0] == 13 && k == 2",
        "run",
        "print w",
        "print local_id",
        "up",
        "print own",
        "print tile",
        "print own.colour.w + n",
        "delete",
        "tbreak k.cl:17",
        "continue",
        "print k",
    ];
    let expected = [
        "weight (v=11, k=2) at ",
        "$1 = 7.5\n$2 = {5, 0, 0}\n",
        "15\t        acc += weight(tile[i % 8], k);\n",
        "$3 = {count = 13, colour = {1, 2, 3, 13}}\n",
        "$4 = {10, 11, 12, 13, 10, 11, 12, 13}\n$5 = 16\n",
        "$6 = 65",
    ];
    debug("smooth", &commands).expect(0, &expected);
}

#[test]
fn gdb_breaks_at_a_kernel_and_steps() {
    if has_gdb() {
        let commands = ["break wild", "run", "next", "print i", "step", "print value"];
        let steps = ["n=3) at ", "\n24\t", "\n25\t", "$1 = 0\nput (to=", "\n21\t", "$2 = 10\n"];
        debug("wild", &commands).expect(0, &steps);
    }
}

#[test]
fn a_crash_has_a_backtrace_through_inlined_calls_on_each_tier() {
    if !has_gdb() {
        return;
    }
    debug("wild", &["run", "backtrace 2", "print global_id"]).expect(
        0,
        &["SIGSEGV", "put (to=", "k.cl:21\n#1 ", "wild (in=", "k.cl:25\n", "$1 = {70, 0, 0}"],
    );
    for (tier, llvm) in [("fast", ""), ("opt", ""), ("opt", "off")] {
        let commands = ["tbreak put", "run", "backtrace 2", "continue", "info line *$pc"];
        // A second thread could crash before the first has reached the breakpoint.
        let settings = [("CRULLER_TIER", tier), ("CRULLER_LLVM", llvm), ("CRULLER_THREADS", "1")];
        plain_gdb(&folder("wild", 1, "-g"), &commands, &settings).expect(
            0,
            &["put () at ", "k.cl:21\n#1 ", "wild () at ", "k.cl:25\n", "SIGSEGV", "Line 21 of"],
        );
    }
}

#[test]
fn a_breakpoint_stops_in_every_copy_of_an_optimised_line() {
    if !has_gdb() {
        return;
    }
    let source = b"kernel void k(volatile global int *p) {
        _Pragma(\"unroll\") for (int k = 0; k < 4; k++) {
            p[0] = k;
            p[1] = k;
        }
    }
    /*!\n[config]\nbuild_options: -g\n[test]\nkernel_name: k\narg_in: 0 buffer int[2] 0 0\n!*/";
    let folder = folder_with(&[("k.cl", source)]);
    let commands = ["break k.cl:4", "ignore 1 100", "run", "info breakpoints"];
    for llvm in ["", "off"] {
        plain_gdb(&folder, &commands, &[("CRULLER_TIER", "opt"), ("CRULLER_LLVM", llvm)])
            .expect(0, &["already hit 4 times"]);
    }
}

#[test]
fn a_profile_names_the_hottest_line_on_each_tier() {
    for (tier, turns) in [("fast", 100_000), ("opt", 2_000_000)] {
        let arguments = ["profile", "--", CRULLER, "debuggee", "k.cl"];
        let outcome =
            cruller(folder("hot", turns, "").path(), &arguments, &[("CRULLER_TIER", tier)]);
        let lines = outcome.text.split_once("hottest lines of hot").map(|parts| parts.1);
        let hottest = lines.and_then(|lines| lines.lines().nth(1));
        assert!(hottest.is_some_and(|line| line.contains("k.cl:30")), "{}", outcome.text);
    }
}

#[test]
fn under_perf_code_runs_from_a_file_with_names_and_lines() {
    for tier in ["fast", "opt"].into_iter().filter(|_| has_gdb()) {
        let folder = folder("hot", 1, "");
        let script = format!(
            "{CRULLER} debuggee k.cl; gdb --batch -ex 'info line k.cl:30' cruller-*/kernel-*.so"
        );
        let settings = [("CRULLER_TIER", tier), ("PERF_BUILDID_DIR", "."), ("TMPDIR", ".")];
        cruller(folder.path(), &["run", "--", "sh", "-c", &script], &settings)
            .expect(0, &["Line 30 of", " starts at address ", "<hot+"]);
    }
}

#[test]
fn building_for_a_debugger_changes_no_result_and_leaves_no_file() {
    let folder = folder("smooth", 3, "-g");
    cruller(folder.path(), &["test", "k.cl"], &[("TMPDIR", ".")]).expect(0, &["1 passed"]);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    let settings = [("CRULLER_DEBUG", folder.path().to_str().unwrap())];
    cruller(&crate::repository(), &["test", "tests/kernels"], &settings).expect(0, &[" 0 failed"]);
}
