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
    run(&["build", "a.cl", "--local-size", "64,64"]).expect(2, &["product is 1 to"]);
}

#[test]
fn build_emits_vector_code() {
    run(&["build", "a.cl", "--options=-DFACTOR=3", "--emit=llvm", "--width=8"])
        .expect(0, &["fmul <8 x float>"]);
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
