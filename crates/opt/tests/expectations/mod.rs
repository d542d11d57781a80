//! Runs a folder of files whose comments say what some output must contain.
//!
//! `present: TEXT`, `absent: TEXT` and `count N: TEXT` are about the whole output. `check:`, `nextln:`,
//! `sameln:`, `not:` and `regex:` are those of the `filecheck` crate, which go in order and can follow a value.
//!
//! `for: TARGET..` runs the file for each of these targets, with the comments that follow it. Those
//! before the first `for` hold for all. A target is `gpu`, or a processor's name with perhaps `/cranelift`
//! or `/scalar` after it. Other `key: value` comments are for the test itself.

use cruller_target::{Generator, System, Target};
use libtest_mimic::{Arguments, Failed, Trial};
use std::process::ExitCode;

const USUAL_TARGET: &str = "avx2-intel";

/// A file, as it is for one target.
pub struct File {
    pub text: String,
    pub target: Target,
    comments: Vec<(String, String)>,
}

impl File {
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.comments.iter().find(|comment| comment.0 == key).map(|comment| &*comment.1)
    }

    fn check(&self, output: &str) -> Result<(), Failed> {
        let mut ordered = filecheck::CheckerBuilder::new();
        let mut is_checked = false;
        for (key, text) in &self.comments {
            let found = output.matches(text).count();
            let holds = match key.split_once(' ') {
                None if key == "present" => found > 0,
                None if key == "absent" => found == 0,
                Some(("count", wanted)) => found == wanted.parse()?,
                None if ordered.directive(&format!("{key}: {text}"))? => true,
                _ => continue,
            };
            if !holds {
                return Err(format!("`{key}: {text}` fails, with {found} in:\n{output}").into());
            }
            is_checked = true;
        }
        match ordered.finish().explain(output, filecheck::NO_VARIABLES)? {
            (false, explanation) => Err(explanation.into()),
            _ if is_checked => Ok(()),
            _ => Err("the file expects nothing".into()),
        }
    }
}

fn target(name: &str) -> Target {
    let of = |name: &str, generator| {
        name.parse::<cruller_target::Name>()
            .unwrap()
            .processor()
            .target(generator, System { threads: 2, cache_bytes: 1 << 20 })
    };
    match name.split_once('/') {
        None if name == "gpu" => Target::nvidia(80),
        None => of(name, Generator::Llvm(None)),
        Some((name, "cranelift")) => of(name, Generator::Cranelift),
        Some((name, "scalar")) => of(name, Generator::Cranelift).scalar(),
        _ => panic!("there is no target `{name}`"),
    }
}

/// The file for each of its targets, by their names.
fn variants(text: &str, comment: &str) -> Vec<(String, File)> {
    let comments =
        text.lines().filter_map(|line| line.strip_prefix(comment)?.trim().split_once(": "));
    let comments: Vec<_> =
        comments.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
    let mut common = Vec::new();
    let mut sections = Vec::<(String, Vec<_>)>::new();
    for comment in comments {
        match sections.last_mut() {
            _ if comment.0 == "for" => sections.push((comment.1, common.clone())),
            Some((_, own)) => own.push(comment),
            None => common.push(comment),
        }
    }
    if sections.is_empty() {
        sections.push((USUAL_TARGET.into(), common));
    }
    let each =
        sections.iter().flat_map(|(names, own)| names.split(' ').map(move |name| (name, own)));
    each.map(|(name, own)| {
        (name.into(), File { text: text.into(), target: target(name), comments: own.clone() })
    })
    .collect()
}

pub fn run(
    folder: &str,
    comment: &'static str,
    output: fn(&File) -> Result<String, Failed>,
) -> ExitCode {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let trials = paths.into_iter().flat_map(|path| {
        let variants = variants(&std::fs::read_to_string(&path).unwrap(), comment);
        variants.into_iter().map(move |(target, file)| {
            let name = format!("{} for {target}", path.file_name().unwrap().display());
            Trial::test(name, move || file.check(&output(&file)?))
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
