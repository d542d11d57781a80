//! Runs the command as a user would.

mod checking;
mod compiler_commands;
mod debugging;
mod kernels;
mod test_command;

use std::path::{Path, PathBuf};
use std::process::Command;

/// What a run of the command gave.
struct Outcome {
    status: Option<i32>,
    /// Standard output, and then standard error.
    text: String,
}

impl Outcome {
    #[track_caller]
    fn expect(&self, status: i32, fragments: &[&str]) {
        assert_eq!(self.status, Some(status), "{}", self.text);
        for fragment in fragments {
            assert!(self.text.contains(fragment), "no `{fragment}` in:\n{}", self.text);
        }
    }
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Runs the command in `folder`, without a kernel cache unless `settings` names one.
fn cruller(folder: &Path, arguments: &[&str], settings: &[(&str, &str)]) -> Outcome {
    let output = Command::new(env!("CARGO_BIN_EXE_cruller"))
        .current_dir(folder)
        .args(arguments)
        .env("CRULLER_CACHE", "off")
        .envs(settings.iter().copied())
        .output()
        .expect("the command starts");
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Outcome { status: output.status.code(), text }
}

/// A temporary folder with these files in it.
fn folder_with(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    folder
}
