//! Gives the keys of a description their meaning.

use super::lines::{Entry, Section};
use super::{Argument, Config, Context, Dialect, Fault, Kind, Program, Test, TestFile};
use super::{MOST_TEXT_BYTES, argument, lines, number};
use crate::opencl::Range;
use std::collections::BTreeMap;

/// OpenCL C 1.0.
const FIRST_VERSION: u32 = 10;
const MOST_PASSES: u64 = 1_000_000;
const MOST_GROUPS: usize = 1 << 32;

/// `program` is the one that the file itself is, if any.
pub fn interpret(
    sections: &[Section],
    program: Option<Program>,
    first_line: usize,
    context: Context,
) -> Result<TestFile, Fault> {
    let mut reader = Reader::new(program, context);
    let mut has_config = false;
    for section in sections {
        let refuse = |cause: &str| Err(Fault { line: section.line, cause: cause.into() });
        match section.name {
            "config" if has_config => return refuse("a second [config]"),
            "config" => {
                has_config = true;
                reader.config(section)?;
            }
            "test" if !has_config => return refuse("[config] must come before any [test]"),
            "test" if reader.config.expect_build_fail => {
                return refuse("a file with `expect_build_fail` cannot have a [test]");
            }
            "test" => reader.test(section)?,
            "program source" => {
                // Blank lines keep the compiler's line numbers true to the file.
                let source = "\n".repeat(section.line) + &section.raw;
                reader.set_program(Program::Source(source.into()), section.line)?;
            }
            "program binary" => {
                let binary = section.raw.split('\0').next().unwrap_or_default();
                reader.set_program(Program::Binary(binary.into()), section.line)?;
            }
            other => return refuse(&format!("unknown section [{other}]")),
        }
    }
    let missing = |cause: &str| Fault { line: first_line, cause: cause.into() };
    if !has_config {
        return Err(missing("the description has no [config]"));
    }
    let program = reader.program.ok_or_else(|| missing("the description names no program"))?;
    if reader.tests.is_empty() && context.dialect == Dialect::Cruller && !tests_the_build(sections)
    {
        return Err(missing(
            "there is no test: add a [test], or `expect_build_fail: false` to test only the build",
        ));
    }
    Ok(TestFile { config: reader.config, program, tests: reader.tests })
}

/// Whether a description without a `[test]` is meant so. Piglit's tests of the compiler say how to
/// build, and nothing of a launch.
fn tests_the_build(sections: &[Section]) -> bool {
    const BUILD_KEYS: &[&str] = &["build_options", "clc_version_min", "clc_version_max"];
    const LAUNCH_KEYS: &[&str] = &[
        "kernel_name",
        "reference_kernel",
        "passes",
        "expect_test_fail",
        "dimensions",
        "global_size",
        "local_size",
        "global_offset",
    ];
    let entries = || sections.iter().flat_map(|section| &section.entries);
    let has = |keys: &[&str]| entries().any(|entry| keys.contains(&entry.key));
    has(&["expect_build_fail"]) || has(BUILD_KEYS) && !has(LAUNCH_KEYS)
}

/// A test being read, and how many numbers each of its sizes had.
#[derive(Clone)]
struct Draft {
    test: Test,
    given: BTreeMap<String, (usize, usize)>,
}

struct Reader<'a> {
    context: Context<'a>,
    program: Option<Program>,
    is_own_program: bool,
    config: Config,
    defaults: Draft,
    tests: Vec<Test>,
    /// Piglit keeps the arguments of the configured kernel from one test to the next.
    kept: BTreeMap<u32, Argument>,
}

impl<'a> Reader<'a> {
    fn new(program: Option<Program>, context: Context<'a>) -> Self {
        let test = Test {
            name: String::new(),
            kernel: None,
            reference_kernel: None,
            passes: 1,
            expect_fail: false,
            range: Range { dimensions: 1, global: [1; 3], local: Some([1; 3]), offset: None },
            arguments: BTreeMap::new(),
        };
        Reader {
            context,
            is_own_program: program.is_some(),
            program,
            config: Config::default(),
            defaults: Draft { test, given: BTreeMap::new() },
            tests: Vec::new(),
            kept: BTreeMap::new(),
        }
    }

    fn is_piglit(&self) -> bool {
        self.context.dialect == Dialect::Piglit
    }

    fn set_program(&mut self, program: Program, line: usize) -> Result<(), Fault> {
        match self.program.replace(program) {
            Some(_) => Err(Fault { line, cause: "the test already has a program".into() }),
            None => Ok(()),
        }
    }

    fn config(&mut self, section: &Section) -> Result<(), Fault> {
        for entry in &section.entries {
            self.config_entry(entry)?;
        }
        let last = |key| section.entries.iter().rfind(|entry| entry.key == key);
        if let Some(entry) = last("program_source_file").filter(|_| !self.is_own_program) {
            let source = lines::to_utf8(&self.program_file(entry)?);
            self.set_program(Program::Source(source), entry.line)?;
            self.config.source_file = Some(self.context.folder.join(&entry.value));
        }
        if let Some(entry) = last("program_binary_file") {
            self.set_program(Program::Binary(self.program_file(entry)?), entry.line)?;
        }
        let is_piglit = self.is_piglit();
        let kernel = &mut self.defaults.test.kernel;
        kernel.take_if(|name| {
            ["null", "NULL"].iter().any(|null| name == null || is_piglit && name.contains(null))
        });
        self.config.kernel = kernel.clone();
        let config = &self.config;
        let least_version = config.least_version.max(FIRST_VERSION);
        let cause = if config.greatest_version.is_some_and(|most| most < least_version) {
            "`clc_version_max` is below `clc_version_min`"
        } else if config.expect_build_fail && config.kernel.is_some() {
            "a file with `expect_build_fail` cannot have a `kernel_name`"
        } else {
            return Ok(());
        };
        Err(Fault { line: section.line, cause: cause.into() })
    }

    fn config_entry(&mut self, entry: &Entry) -> Result<(), Fault> {
        let words = || entry.value.split_whitespace().map(str::to_owned).collect();
        let version = |reader: &Self| reader.bounded(entry, 0, u32::MAX.into()).map(|n| n as u32);
        match entry.key {
            "name" => self.config.name = Some(entry.value.clone()),
            "clc_version_min" => self.config.least_version = version(self)?,
            "clc_version_max" => {
                self.config.greatest_version = Some(version(self)?).filter(|&number| number != 0);
            }
            "platform_regex" => self.config.platform_pattern = self.pattern(entry)?,
            "device_regex" => self.config.device_pattern = self.pattern(entry)?,
            "require_platform_extensions" => self.config.platform_extensions = words(),
            "require_device_extensions" => self.config.device_extensions = words(),
            "require_device_features" if !self.is_piglit() => self.config.device_features = words(),
            "need_image_support" => self.config.needs_images = self.boolean(entry)?,
            "build_options" => self.config.build_options = entry.value.clone(),
            "expect_build_fail" => self.config.expect_build_fail = self.boolean(entry)?,
            // Only the last of these is opened, once the section has been read.
            "program_source_file" | "program_binary_file" => {}
            _ => {
                let mut defaults = self.defaults.clone();
                self.launch_entry(entry, &mut defaults, "config")?;
                self.defaults = defaults;
            }
        }
        Ok(())
    }

    fn program_file(&self, entry: &Entry) -> Result<Vec<u8>, Fault> {
        let name = &entry.value;
        match super::read_limited(&self.context.folder.join(name), MOST_TEXT_BYTES) {
            Ok(bytes) if bytes.is_empty() => Err(entry.fault(format!("`{name}` is empty"))),
            Ok(bytes) => Ok(bytes),
            Err(error) => Err(entry.fault(format!("cannot read `{name}`: {error}"))),
        }
    }

    fn pattern(&mut self, entry: &Entry) -> Result<Option<regex::Regex>, Fault> {
        let pattern = regex::Regex::new(&entry.value);
        if let Err(error) = &pattern {
            if !self.is_piglit() {
                return Err(entry.fault(error.to_string()));
            }
            self.config.warning = Some(error.to_string());
        }
        Ok(pattern.ok())
    }

    fn bounded(&self, entry: &Entry, least: u64, most: u64) -> Result<u64, Fault> {
        let number = number::integer(&entry.value, self.context.dialect);
        let number = u64::try_from(number.map_err(|cause| entry.fault(cause))?).ok();
        let fault = || entry.fault(format!("`{}` must be from {least} to {most}", entry.key));
        number.filter(|number| (least..=most).contains(number)).ok_or_else(fault)
    }

    fn boolean(&self, entry: &Entry) -> Result<bool, Fault> {
        let is_named = |name: &&(&str, u32)| self.context.dialect.is_word(&entry.value, name.0);
        let fault = || entry.fault(format!("`{}` must be true or false", entry.key));
        argument::BOOLEANS.iter().find(is_named).map(|name| name.1 == 1).ok_or_else(fault)
    }

    fn sizes(&self, entry: &Entry, draft: &mut Draft) -> Result<Option<[usize; 3]>, Fault> {
        let is_null = self.context.dialect.is_word_in_either_case(&entry.value, "NULL");
        if is_null && entry.key != "global_size" {
            draft.given.remove(entry.key);
            return Ok(None);
        }
        let words: Vec<&str> = entry.value.split_whitespace().collect();
        if words.len() > 3 || words.len() < 3 && self.is_piglit() {
            return Err(entry.fault(format!("expected 3 numbers, found {}", words.len())));
        }
        let mut sizes = [0; 3];
        for (size, word) in sizes.iter_mut().zip(&words) {
            let number = number::integer(word, self.context.dialect).map_err(|e| entry.fault(e))?;
            *size = number.try_into().map_err(|_| entry.fault(format!("`{word}` is no size")))?;
        }
        draft.given.insert(entry.key.into(), (words.len(), entry.line));
        Ok(Some(sizes))
    }

    /// Reads a key that both sections take.
    fn launch_entry(&self, entry: &Entry, draft: &mut Draft, section: &str) -> Result<(), Fault> {
        let name = || Some(entry.value.clone());
        match (entry.key, self.is_piglit()) {
            ("kernel_name", _) => draft.test.kernel = name(),
            ("reference_kernel", false) => draft.test.reference_kernel = name(),
            ("passes", false) => draft.test.passes = self.bounded(entry, 1, MOST_PASSES)?,
            ("expect_test_fail", _) => draft.test.expect_fail = self.boolean(entry)?,
            ("dimensions", is_piglit) => {
                let (least, most) = if is_piglit { (0, u32::MAX.into()) } else { (1, 3) };
                draft.test.range.dimensions = self.bounded(entry, least, most)? as u32;
            }
            ("global_size", _) => {
                draft.test.range.global = self.sizes(entry, draft)?.unwrap_or([1; 3])
            }
            ("local_size", _) => draft.test.range.local = self.sizes(entry, draft)?,
            ("global_offset", _) => draft.test.range.offset = self.sizes(entry, draft)?,
            (key, _) => return Err(entry.fault(format!("unknown key `{key}` in [{section}]"))),
        }
        Ok(())
    }

    fn test(&mut self, section: &Section) -> Result<(), Fault> {
        let mut draft = self.defaults.clone();
        draft.test.name = match self.context.dialect {
            Dialect::Cruller => format!("test {}", self.tests.len() + 1),
            Dialect::Piglit => "(null)".into(),
        };
        for entry in &section.entries {
            match entry.key {
                "name" => draft.test.name = entry.value.clone(),
                "arg_in" | "arg_out" => self.add_argument(entry, &mut draft.test)?,
                _ => self.launch_entry(entry, &mut draft, "test")?,
            }
        }
        if !self.is_piglit() {
            check_launch(&draft, section.line)?;
        } else if section.entries.iter().all(|entry| entry.key != "kernel_name") {
            self.kept.append(&mut draft.test.arguments);
            draft.test.arguments = self.kept.clone();
            self.kept
                .retain(|_, argument| argument.output.take().is_none() || argument.input.is_some());
        }
        self.tests.push(draft.test);
        Ok(())
    }

    fn add_argument(&self, entry: &Entry, test: &mut Test) -> Result<(), Fault> {
        let (index, new) = argument::parse(entry, self.context)?;
        let Some(old) = test.arguments.remove(&index) else {
            test.arguments.insert(index, new);
            return Ok(());
        };
        let refuse = |cause| Err(entry.fault(format!("argument {index} {cause}")));
        let is_repeat =
            if new.output.is_some() { old.output.is_some() } else { old.input.is_some() };
        let input = old.input.or(new.input);
        let output = old.output.or(new.output);
        match (&input, &output) {
            _ if is_repeat => refuse("is given twice"),
            (Some((layout, _)), Some(out))
                if (old.kind, new.kind) == (Kind::Buffer, Kind::Buffer) =>
            {
                if layout.bytes() != out.layout.bytes() {
                    return refuse("has different sizes as an input and as an output");
                }
                test.arguments.insert(index, Argument { kind: Kind::Buffer, input, output });
                Ok(())
            }
            // Piglit reads this, and then fails the test, as a null image does.
            _ if self.is_piglit() && matches!(new.kind, Kind::Image(_)) => {
                test.arguments.insert(index, Argument::bare(Kind::Null(0)));
                Ok(())
            }
            _ => refuse("is given twice, which only a buffer can be, once in and once out"),
        }
    }
}

fn check_launch(draft: &Draft, line: usize) -> Result<(), Fault> {
    let test = &draft.test;
    let dimensions = test.range.dimensions as usize;
    for (key, &(count, line)) in &draft.given {
        if count < dimensions {
            return Err(Fault { line, cause: format!("`{key}` needs {dimensions} numbers") });
        }
    }
    let sizes = test.range.global.into_iter().zip(test.range.local.unwrap_or_default());
    let groups = sizes.take(dimensions).map(|(global, local)| global.div_ceil(local.max(1)));
    if groups.fold(1, usize::saturating_mul) > MOST_GROUPS {
        let line = draft.given.get("global_size").map_or(line, |given| given.1);
        let cause = format!("more work-groups than the limit of 2^{}", MOST_GROUPS.ilog2());
        return Err(Fault { line, cause });
    }
    let mut outputs = test.arguments.values().filter_map(|argument| argument.output.as_ref());
    let cause = if test.kernel.is_none() {
        "the test has no `kernel_name`"
    } else if test.reference_kernel.is_none() && outputs.any(|output| output.expected.is_none()) {
        "an output is `reference`, but the test has no `reference_kernel`"
    } else {
        return Ok(());
    };
    Err(Fault { line, cause: cause.into() })
}
