//! Test files, and finding them. `docs/test-format.md` describes the format.

mod argument;
mod description;
mod lines;
mod npy;
mod number;

use crate::Dialect;
use crate::compare::Tolerance;
use crate::data::{Layout, Source};
use crate::opencl::{ImageFormat, Range, Sampling};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// The most bytes in a buffer, an image or a data file.
const MOST_DATA_BYTES: usize = 1 << 30;
/// The most bytes in a description or a program.
const MOST_TEXT_BYTES: usize = 64 << 20;

/// Why a file cannot be run.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}{quote}")]
pub struct Malformed {
    place: String,
    cause: String,
    quote: String,
}

impl Malformed {
    fn file(path: &Path, cause: impl ToString) -> Malformed {
        let place = path.display().to_string();
        Malformed { place, cause: cause.to_string(), quote: String::new() }
    }

    fn line(path: &Path, text: &str, fault: Fault) -> Malformed {
        const QUOTED_CHARACTERS: usize = 120;
        let line = text.lines().nth(fault.line - 1).unwrap_or_default();
        let line: String = line.trim_end().chars().take(QUOTED_CHARACTERS).collect();
        Malformed {
            place: format!("{}:{}", path.display(), fault.line),
            cause: fault.cause,
            quote: format!("\n{:5} | {line}", fault.line),
        }
    }
}

/// A mistake on a line, counted from 1.
#[derive(Debug)]
struct Fault {
    line: usize,
    cause: String,
}

#[derive(Debug)]
pub enum Program {
    Source(Vec<u8>),
    /// A device binary or a SPIR-V module.
    Binary(Vec<u8>),
}

/// The `[config]` keys that concern the whole file.
#[derive(Debug, Default)]
pub struct Config {
    pub name: Option<String>,
    /// A kernel that must exist even if no test uses it.
    pub kernel: Option<String>,
    pub least_version: u32,
    pub greatest_version: Option<u32>,
    pub platform_pattern: Option<regex::Regex>,
    pub device_pattern: Option<regex::Regex>,
    pub platform_extensions: Vec<String>,
    pub device_extensions: Vec<String>,
    pub device_features: Vec<String>,
    pub needs_images: bool,
    pub build_options: String,
    pub expect_build_fail: bool,
    /// The file with the program's source, if that is not the test file.
    pub source_file: Option<PathBuf>,
    /// Something that Piglit only warns about.
    pub warning: Option<String>,
}

/// What is passed for a kernel's parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Value,
    Buffer,
    /// A null pointer, or this many bytes of local memory.
    Null(usize),
    Image(ImageFormat),
    Sampler(Sampling),
}

#[derive(Clone, Debug)]
pub struct Output {
    pub layout: Layout,
    /// The values, repeated as needed. Without them, a reference run decides.
    pub expected: Option<Vec<u64>>,
    pub tolerance: Tolerance,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub kind: Kind,
    pub input: Option<(Layout, Source)>,
    pub output: Option<Output>,
}

impl Argument {
    /// One without data.
    fn bare(kind: Kind) -> Argument {
        Argument { kind, input: None, output: None }
    }
}

/// A `[test]`, with the defaults of `[config]` filled in.
#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    pub kernel: Option<String>,
    pub reference_kernel: Option<String>,
    pub passes: u64,
    pub expect_fail: bool,
    pub range: Range,
    pub arguments: BTreeMap<u32, Argument>,
}

#[derive(Debug)]
pub struct TestFile {
    pub config: Config,
    pub program: Program,
    pub tests: Vec<Test>,
}

impl TestFile {
    /// Reads a test file, or a program and its separate description.
    pub fn load(path: &Path, config: Option<&Path>, dialect: Dialect) -> Result<Self, Malformed> {
        let read = |path| read_limited(path, MOST_TEXT_BYTES).map_err(|e| Malformed::file(path, e));
        let refuse = |cause| Err(Malformed::file(path, cause));
        let bytes = read(path)?;
        let program = match ending(path).as_deref() {
            Some("cl") => Some(Program::Source(lines::to_utf8(&bytes))),
            Some("bin" | "spv") => Some(Program::Binary(bytes.clone())),
            Some("program_test") if config.is_none() => None,
            Some("program_test") => return refuse("a .program_test file takes no --config"),
            _ => return refuse("a test file ends in .cl, .program_test, .bin or .spv"),
        };
        let text = match (config, &program) {
            (Some(config), _) => lines::to_text(&read(config)?),
            (None, Some(Program::Binary(_))) => String::new(),
            (None, _) => lines::to_text(&bytes),
        };
        let path = config.unwrap_or(path);
        let at_line = |fault| Malformed::line(path, &text, fault);
        let (first_line, description, program) = match (config, program) {
            (None, Some(program)) => match lines::embedded(&text, dialect).map_err(at_line)? {
                Some((line, description)) => (line, description, Some(program)),
                None if dialect == Dialect::Piglit => {
                    return Ok(TestFile { config: Config::default(), program, tests: vec![] });
                }
                None => {
                    return refuse("there is no test: it has no `/*! ... !*/`, and no --config");
                }
            },
            (_, program) => (1, text.as_str(), program),
        };
        let context = Context { folder: path.parent().unwrap_or(Path::new("")), dialect };
        let sections = lines::sections(description, first_line).map_err(at_line)?;
        description::interpret(&sections, program, first_line, context).map_err(at_line)
    }
}

/// What reading a description depends on.
#[derive(Clone, Copy)]
struct Context<'a> {
    /// Other files are named relative to this.
    folder: &'a Path,
    dialect: Dialect,
}

fn ending(path: &Path) -> Option<String> {
    Some(path.extension()?.to_str()?.to_ascii_lowercase())
}

fn read_limited(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("larger than the limit of {} MiB", limit >> 20));
    let file = std::fs::File::open(path)?;
    if file.metadata()?.len() > limit as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    file.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit { Err(too_large()) } else { Ok(bytes) }
}

/// The file that a `.program_test` names as its program's source.
fn source_named_by(path: &Path) -> Option<PathBuf> {
    let text = lines::to_text(&read_limited(path, MOST_TEXT_BYTES).ok()?);
    let sections = lines::sections(&text, 1).ok()?;
    let mut entries = sections.iter().flat_map(|section| &section.entries);
    let entry = entries.rfind(|entry| entry.key == "program_source_file")?;
    path.with_file_name("").join(&entry.value).canonicalize().ok()
}

/// Drops the files that have no description and are the source of another among `files`.
fn drop_mere_sources(files: &mut Vec<PathBuf>) {
    let describers = files.iter().filter(|file| ending(file).as_deref() == Some("program_test"));
    let sources: BTreeSet<_> = describers.filter_map(|file| source_named_by(file)).collect();
    let is_bare = |bytes: Vec<u8>| {
        matches!(lines::embedded(&lines::to_text(&bytes), Dialect::Cruller), Ok(None))
    };
    files.retain(|file| {
        let is_source = file.canonicalize().is_ok_and(|file| sources.contains(&file));
        !(is_source && read_limited(file, MOST_TEXT_BYTES).is_ok_and(is_bare))
    });
}

/// The path itself if it is a file, or else the test files under it, in order.
pub fn find_files(path: &Path) -> Result<Vec<PathBuf>, Malformed> {
    let unreadable = |error| Malformed::file(path, error);
    if !path.metadata().map_err(unreadable)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_visible = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    let walk = WalkDir::new(path).min_depth(1).sort_by_file_name();
    let mut found = Vec::new();
    for entry in walk.into_iter().filter_entry(is_visible) {
        let entry = entry.map_err(|error| unreadable(error.into()))?;
        let is_test = matches!(ending(entry.path()).as_deref(), Some("cl" | "program_test"));
        if is_test && !entry.file_type().is_dir() {
            found.push(entry.into_path());
        }
    }
    drop_mere_sources(&mut found);
    Ok(found)
}
