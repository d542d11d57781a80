//! Kernel test files, compiled to SPIR-V by Clang and then run.

use cruller_test::{Platform, Runner, Settings, Verdict, opencl::Session};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Runs a module as the description of a kernel test file says, on the CPU or the one that
/// `CRULLER_TEST_DEVICE` names.
#[track_caller]
pub fn assert_passes(module: &[u8], description: &str) {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("test.spv");
    let config = folder.path().join("test.conf");
    std::fs::write(&program, module).unwrap();
    std::fs::write(&config, description).unwrap();
    // SAFETY: This is that very function, and its platform is static.
    let platform = unsafe { Platform::listed_by(cruller::clIcdGetPlatformIDsKHR, None) }.unwrap();
    let device = std::env::var("CRULLER_TEST_DEVICE").ok();
    let session = platform.device(device.as_deref()).and_then(Session::new).unwrap();
    let report = Runner::new(session, Settings { config: Some(config), ..Settings::default() })
        .run(&program)
        .unwrap();
    let text = cruller_test::Printer::new(cruller_test::Format::Human, false).file(&report);
    assert!(report.verdict == Verdict::Pass, "{text}\n{description}");
}

/// A Clang that is new enough to write SPIR-V by itself. If there is none, it says so.
fn clang() -> Option<String> {
    let mut names = (20..40).rev().map(|version| format!("clang-{version}"));
    let found = names.find(|name| Command::new(name).arg("--version").output().is_ok());
    if found.is_none() {
        cruller_skip::missing_software("clang-20 or later");
    }
    found
}

fn check_files(files: &[PathBuf], standard: &str) {
    let Some(clang) = clang() else { return };
    for (file, level) in files.iter().flat_map(|file| [(file, "-O0"), (file, "-O2")]) {
        let arguments = ["--target=spirv64", "-c", "-w", "-o", "-", level, standard];
        let output = Command::new(&clang).args(arguments).arg(file).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let text = std::fs::read_to_string(file).unwrap();
        assert_passes(
            &output.stdout,
            &text[text.find("/*!").unwrap() + 3..text.rfind("!*/").unwrap()],
        );
    }
}

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[test]
fn opencl_c() {
    let files = [
        "builtins/geometry.cl",
        "builtins/images.cl",
        "builtins/math_special_values.cl",
        "builtins/shuffle.cl",
        "builtins/vector_conversions_to_floats.cl",
        "compiler/atomic_cmpxchg_retry_between_barriers.cl",
        "compiler/barrier_in_shared_function.cl",
        "compiler/goto_irreducible_loop.cl",
        "compiler/initialisers_private_and_constant.cl",
        "compiler/shift_and_rotate_counts.cl",
        "compiler/struct_arguments_by_value.cl",
        "compiler/work_item_queries_offset_and_dimension.cl",
        "language/addresses_as_constants.cl",
        "language/statements.cl",
    ];
    check_files(&files.map(|file| in_crate("../../tests/kernels").join(file)), "-cl-std=CL3.0");
}

#[test]
fn cpp_for_opencl() {
    check_files(&[in_crate("tests/main/sources/templates.clcpp")], "-cl-std=clc++2021");
}
