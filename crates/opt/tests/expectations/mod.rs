//! Runs a folder of files whose comments say what some output must contain.
//!
//! `present: TEXT`, `absent: TEXT` and `count N: TEXT` are about the output. Other `key: value`
//! comments are for the test itself.

use libtest_mimic::{Arguments, Failed, Trial};
use std::process::ExitCode;

pub struct File {
    pub text: String,
    comment: &'static str,
}

impl File {
    fn comments(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text
            .lines()
            .filter_map(|line| line.strip_prefix(self.comment)?.trim().split_once(": "))
    }

    pub fn setting(&self, key: &str) -> Option<&str> {
        self.comments().find(|comment| comment.0 == key).map(|comment| comment.1)
    }

    fn check(&self, output: &str) -> Result<(), Failed> {
        let mut checked = false;
        for (key, text) in self.comments() {
            let found = output.matches(text).count();
            let holds = match key.split_once(' ') {
                None if key == "present" => found > 0,
                None if key == "absent" => found == 0,
                Some(("count", wanted)) => found == wanted.parse()?,
                _ => continue,
            };
            if !holds {
                return Err(format!("`{key}: {text}` fails, with {found} in:\n{output}").into());
            }
            checked = true;
        }
        if checked { Ok(()) } else { Err("the file expects nothing".into()) }
    }
}

pub fn run(
    folder: &str,
    comment: &'static str,
    output: fn(&File) -> Result<String, Failed>,
) -> ExitCode {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let trials = paths.into_iter().map(|path| {
        Trial::test(path.file_name().unwrap().to_string_lossy().into_owned(), move || {
            let file = File { text: std::fs::read_to_string(path)?, comment };
            file.check(&output(&file)?)
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
