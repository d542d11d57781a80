//! The commands that compile a file or describe the machine.

use crate::{Outcome, cruller, folder_with};

const SOURCE: &str = "kernel void lookup(global float *out, global float *table, global int *at) {
    size_t i = get_global_id(0);
    out[i] = table[at[i]] * FACTOR;
}";

fn run(arguments: &[&str]) -> Outcome {
    cruller(folder_with(&[("a.cl", SOURCE.as_bytes())]).path(), arguments, &[])
}

#[test]
fn build_reports_errors_at_their_place() {
    run(&["build", "a.cl"]).expect(1, &["a.cl:3:29", "FACTOR"]);
    assert_eq!(run(&["build", "a.cl", "--options", "-DFACTOR=2"]).text, "");
    run(&["build", "a.cl", "--options", "-O9"]).expect(2, &["-O9"]);
    run(&["build", "absent.cl"]).expect(2, &["absent.cl"]);
    run(&["build", "a.cl", "--options=-DFACTOR=2", "-k", "other"])
        .expect(2, &["no kernel `other`"]);
    run(&["build", "a.cl", "--local-size", "64,128"]).expect(2, &["product is 1 to"]);
}

#[test]
fn build_emits_vector_code() {
    run(&["build", "a.cl", "--options=-DFACTOR=3", "--emit=llvm", "--width=8"])
        .expect(0, &["fmul <8 x float>"]);
}

#[test]
fn build_prints_and_times_passes() {
    let build = |options: &[&str]| {
        run(&[&["build", "a.cl", "--options=-DFACTOR=3", "--width=8"], options].concat())
    };
    let all = build(&["--print-after=all", "--generator=cranelift"]);
    all.expect(0, &["; after inline\n", "; after vectorise\n", "gather.global", "; after split\n"]);
    let two = build(&["--print-after=plan,vectorise", "--generator=cranelift"]).text;
    let headings: Vec<_> = two.lines().filter(|line| line.starts_with("; after")).collect();
    assert_eq!(headings, ["; after plan", "; after vectorise"]);
    build(&["--print-after=nothing"]).expect(2, &["possible values", "vectorise"]);
    build(&["--time-passes"])
        .expect(0, &["kernel `lookup`\npass ", "\nsimplify ", "\ngenerate ", "\ntotal "]);
}

#[test]
fn any_processor_is_compiled_for_on_any_host() {
    let assembly = |options: &[&str]| {
        run(&[&["build", "a.cl", "--options=-DFACTOR=3", "--emit=asm"], options].concat())
    };
    assembly(&["--processor=avx2", "--generator=cranelift", "--width=4"]).expect(0, &["vmulps"]);
    assembly(&["--processor=sse2", "--first-tier"]).expect(0, &["mulss"]);
    assembly(&["--processor=mmx"]).expect(2, &["expected sse2"]);
    if cruller_skip::loaded("LLVM", cruller_llvm::Llvm::get()).is_none() {
        return;
    }
    for (processor, present, absent) in [
        ("sse2", "mulps", "%ymm"),
        ("avx2-amd", "%ymm", "gather"),
        ("avx2-intel", "vgather", "%zmm"),
        ("avx512-amd", "%zmm", "gather"),
        ("avx512-intel", "vgather", "vinsertps"),
    ] {
        let output = assembly(&["--processor", processor, "--width=16"]);
        output.expect(0, &[present]);
        assert!(!output.text.contains(absent), "{processor}: {}", output.text);
    }
}

/// The rewriting reads LLVM's own spelling, which a new version may change.
#[test]
fn the_quirks_of_the_assembler_are_worked_round() {
    if cruller_skip::loaded("LLVM", cruller_llvm::Llvm::get()).is_none() {
        return;
    }
    let ptx = |name: &str| {
        let file = crate::repository().join("tests/kernels/compiler").join(name);
        run(&["build", file.to_str().unwrap(), "--options=-cl-std=CL3.0", "--emit=ptx"])
    };
    ptx("short_results_keep_their_width.cl").expect(0, &[".reg .b16 short;"]);
    ptx("low_bits_of_a_converted_float.cl").expect(0, &[" copy0;"]);
    ptx("short_index_wraps_before_it_is_an_address.cl").expect(0, &["cvt.u32.u16 wide"]);
}

#[test]
fn explain_marks_the_gather() {
    run(&["explain", "a.cl", "--options=-DFACTOR=3", "--width=8", "--local-size=64"]).expect(
        0,
        &["kernel `lookup`: width 8", "a.cl:3", "^ consecutive store", "^ slow: gather"],
    );
}

#[test]
fn the_manual_and_the_completions_cover_the_subcommands() {
    run(&["manual"]).expect(0, &["CRULLER CHECK", r"\-\-piglit\-compat"]);
    run(&["completions", "bash"]).expect(0, &["--strict-races"]);
}

#[test]
fn devices_and_cache_are_described() {
    run(&["devices"]).expect(0, &["Cruller", "compute units"]);
    run(&["cache"]).expect(0, &["cache is off"]);
    let folder = folder_with(&[]);
    let settings = [("CRULLER_CACHE", folder.path().to_str().unwrap())];
    cruller(folder.path(), &["cache", "clear"], &settings).expect(0, &["0 entries"]);
}
