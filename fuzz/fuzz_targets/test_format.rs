//! Kernel test files.

#![no_main]

use std::sync::LazyLock;

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for name in ["test.cl", "test.program_test"] {
        let path = FOLDER.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        let _ = cruller_test::list(&path, &cruller_test::Settings::default());
    }
});
