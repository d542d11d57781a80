//! Runs the tests of a file and judges their results.

use crate::data::{self, Source};
use crate::format::{self, Test, TestFile};
use crate::launch::{Contents, launch};
use crate::opencl::{Error, Program, Session};
use crate::{Dialect, FileReport, Malformed, TestReport, Verdict, compare, requirements};
use serde::{Deserialize, Serialize};
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// How files are read and run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// Which reading of the format applies.
    pub dialect: Dialect,
    /// Decides all random input. By default it is itself random.
    pub seed: u64,
    /// Runs only what has this text or regular expression in its path or name.
    pub filter: Option<String>,
    /// A description to use instead of the one in the program.
    pub config: Option<PathBuf>,
    /// Whether the compiler is told the path of the source, for a debugger to show.
    pub names_source: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        let seed = fastrand::u32(..).into();
        Settings {
            dialect: Dialect::default(),
            seed,
            filter: None,
            config: None,
            names_source: false,
        }
    }
}

impl Settings {
    fn selects(&self, name: &str) -> bool {
        self.filter.as_ref().is_none_or(|filter| {
            name.contains(filter) || regex::Regex::new(filter).is_ok_and(|r| r.is_match(name))
        })
    }

    /// The file with only its selected tests, or nothing if the filter leaves none of it.
    fn load(&self, path: &Path) -> Result<Option<TestFile>, Malformed> {
        let mut file = TestFile::load(path, self.config.as_deref(), self.dialect)?;
        let source_file = file.config.source_file.as_deref().unwrap_or(path);
        // The implementation gets only text, so it cannot know where headers lie beside the file.
        if let (format::Program::Source(source), Some(folder)) =
            (&file.program, source_file.parent())
            && self.dialect == Dialect::Cruller
            && !folder.as_os_str().is_empty()
            && source.windows(8).any(|word| word == b"#include")
        {
            let option = format!(" -I \"{}\"", folder.display());
            file.config.build_options += &option;
        }
        let name = file.config.name.as_deref();
        if self.selects(&path.to_string_lossy()) || name.is_some_and(|name| self.selects(name)) {
            return Ok(Some(file));
        }
        file.tests.retain(|test| self.selects(&test.name));
        Ok(Some(file).filter(|file| !file.tests.is_empty()))
    }
}

/// The names of the tests that a file would run, or nothing if the filter leaves none of it.
pub fn list(path: &Path, settings: &Settings) -> Result<Option<Vec<String>>, Malformed> {
    Ok(settings.load(path)?.map(|file| file.tests.into_iter().map(|test| test.name).collect()))
}

/// Runs files on one device.
pub struct Runner {
    session: Session,
    rival: Option<Session>,
    settings: Settings,
}

impl Runner {
    /// A runner on the session's device.
    pub fn new(session: Session, settings: Settings) -> Runner {
        Runner { session, rival: None, settings }
    }

    /// Also runs each test in `rival`, whose outputs must agree within the test's tolerances.
    pub fn against(self, rival: Option<Session>) -> Runner {
        Runner { rival, ..self }
    }

    /// Runs a file, unless the filter leaves none of it.
    pub fn run(&self, path: &Path) -> Option<FileReport> {
        let start = Instant::now();
        let mut report = FileReport::new(path, Verdict::Skip, String::new());
        match self.settings.load(path) {
            Ok(file) => {
                let mut file = file?;
                report.name.clone_from(&file.config.name);
                if let Some(source) = &file.config.source_file {
                    report.program = source.display().to_string();
                }
                if let (format::Program::Source(text), true) =
                    (&mut file.program, self.settings.names_source)
                {
                    let unmarked = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
                    *text =
                        [format!("#line 1 {:?}\n", report.program).as_bytes(), unmarked].concat();
                }
                (report.verdict, report.message) = self.run_file(&file, &mut report.tests);
            }
            Err(error) => {
                (report.verdict, report.message) = (Verdict::Malformed, error.to_string())
            }
        }
        report.seconds = start.elapsed().as_secs_f64();
        Some(report)
    }

    fn run_file(&self, file: &TestFile, reports: &mut Vec<TestReport>) -> (Verdict, String) {
        let config = &file.config;
        let dialect = self.settings.dialect;
        let mut names = config.name.iter().chain(file.tests.iter().map(|test| &test.name));
        if dialect == Dialect::Piglit && names.any(|name| name.contains(['/', '%'])) {
            return (Verdict::Fail, "Piglit allows neither `/` nor `%` in a name".into());
        }
        let options = match requirements::build_options(config, self.session.device(), dialect) {
            Ok(options) => options,
            Err(reason) => return (Verdict::Skip, reason),
        };
        let program = match (build(&self.session, file, &options), config.expect_build_fail) {
            (Ok(program), false) => program,
            (Ok(_), true) => return (Verdict::Fail, "the build was expected to fail".into()),
            (Err(Error::Build(_)), true) => return (Verdict::Pass, String::new()),
            (Err(error), _) => return (Verdict::Fail, error.to_string()),
        };
        if let Some(Err(error)) = config.kernel.as_ref().map(|name| program.kernel(name)) {
            return (Verdict::Fail, error.to_string());
        }
        let reference = OnceCell::new();
        let rival = OnceCell::new();
        let built = Built { runner: self, file, options, program, reference, rival };
        reports.extend(file.tests.iter().map(|test| built.run_test(test)));
        let verdict = reports.iter().map(|test| test.verdict).max().unwrap_or(Verdict::Pass);
        match &config.warning {
            Some(warning) => (verdict.max(Verdict::Warn), warning.clone()),
            None => (verdict, String::new()),
        }
    }
}

fn build(session: &Session, file: &TestFile, options: &str) -> Result<Program, Error> {
    match &file.program {
        format::Program::Source(source) => session.build_source(source, options),
        format::Program::Binary(binary) => session.build_binary(binary, options),
    }
}

/// A file whose program is built. The other builds of it are made when first needed.
struct Built<'a> {
    runner: &'a Runner,
    file: &'a TestFile,
    options: String,
    program: Program,
    reference: OnceCell<Result<Program, String>>,
    rival: OnceCell<Result<Program, String>>,
}

impl Built<'_> {
    fn run_test(&self, test: &Test) -> TestReport {
        let start = Instant::now();
        let (verdict, message) = match &test.kernel {
            None => (Verdict::Warn, "the test has no `kernel_name`".into()),
            Some(_) if !requirements::group_fits(&test.range, self.runner.session.device()) => {
                (Verdict::Skip, "the work-group is too large for the device".into())
            }
            Some(kernel) => match self.run_passes(test, kernel) {
                Ok(()) => (Verdict::Pass, String::new()),
                Err(message) => (Verdict::Fail, message),
            },
        };
        let seconds = start.elapsed().as_secs_f64();
        TestReport { name: test.name.clone(), verdict, message, seconds }
    }

    fn run_passes(&self, test: &Test, kernel: &str) -> Result<(), String> {
        let seed = self.runner.settings.seed;
        let mut random = fastrand::Rng::with_seed(seed);
        let mut inputs = test.arguments.values().filter_map(|argument| argument.input.as_ref());
        let is_random = inputs.any(|input| matches!(input.1, Source::Random(..)));
        (1..=test.passes).try_for_each(|pass| {
            self.watched(|| self.run_pass(test, kernel, &mut random)).map_err(|mut message| {
                if test.passes > 1 {
                    message += &format!("\nin pass {pass} of {}", test.passes);
                }
                if is_random {
                    message += &format!("\nrepeat with --seed {seed}");
                }
                message
            })
        })
    }

    /// Makes `run` fail if the checker reports anything meanwhile.
    fn watched(&self, run: impl FnOnce() -> Result<(), String>) -> Result<(), String> {
        let session = &self.runner.session;
        let before = session.reports();
        let outcome = run();
        if session.reports() == before {
            return outcome;
        }
        let rest = outcome.err().map(|message| format!("\n{message}")).unwrap_or_default();
        Err(format!("the checker found a bug{rest}"))
    }

    fn run_pass(
        &self,
        test: &Test,
        kernel: &str,
        random: &mut fastrand::Rng,
    ) -> Result<(), String> {
        let dialect = self.runner.settings.dialect;
        let mut initial = Contents::new();
        let mut expected = Contents::new();
        for (&index, argument) in &test.arguments {
            if let Some((layout, source)) = &argument.input {
                initial.insert(index, source.bytes(*layout, random));
            }
            if let Some(output) = &argument.output {
                let values = output.expected.iter().flatten().copied().cycle();
                expected.insert(index, output.layout.pack(values));
            }
        }
        if let Some(reference) = &test.reference_kernel {
            poison_outputs(test, &expected, &mut initial, dialect);
            let mut results = self.run_reference(test, reference, &initial)?;
            results.retain(|index, _| {
                test.arguments[index].output.as_ref().is_some_and(|out| out.expected.is_none())
            });
            expected.append(&mut results);
        }
        poison_outputs(test, &expected, &mut initial, dialect);
        let got = launch(&self.runner.session, &self.program, kernel, test, &initial)?;
        judge(test, &got, &expected, test.expect_fail, dialect)?;
        let Some(session) = &self.runner.rival else { return Ok(()) };
        let name = session.device().platform().name();
        self.run_rival(session, test, kernel, &initial)
            .and_then(|theirs| judge(test, &got, &theirs, false, dialect))
            .map_err(|message| format!("against {name}: {message}"))
    }

    fn run_reference(
        &self,
        test: &Test,
        kernel: &str,
        initial: &Contents,
    ) -> Result<Contents, String> {
        let session = &self.runner.session;
        let program = self.reference.get_or_init(|| {
            let options = format!("{} -cl-opt-disable", self.options);
            build(session, self.file, &options).map_err(|error| error.to_string())
        });
        launch(session, program.as_ref()?, kernel, test, initial)
            .map_err(|message| format!("in the reference kernel: {message}"))
    }

    fn run_rival(
        &self,
        session: &Session,
        test: &Test,
        kernel: &str,
        initial: &Contents,
    ) -> Result<Contents, String> {
        let program = self.rival.get_or_init(|| {
            let dialect = self.runner.settings.dialect;
            let options =
                requirements::build_options(&self.file.config, session.device(), dialect)?;
            build(session, self.file, &options).map_err(|error| error.to_string())
        });
        launch(session, program.as_ref()?, kernel, test, initial)
    }
}

/// Fills the outputs that are not also inputs with values that cannot pass. Piglit leaves them
/// as they come, which is mostly zeros.
fn poison_outputs(test: &Test, expected: &Contents, initial: &mut Contents, dialect: Dialect) {
    for (index, argument) in &test.arguments {
        if let (None, Some(output)) = (&argument.input, &argument.output) {
            let layout = output.layout;
            let poison = |bits| match dialect {
                Dialect::Cruller => data::poison(layout.element, bits),
                Dialect::Piglit => 0,
            };
            initial.insert(*index, layout.pack(layout.unpack(&expected[index]).map(poison)));
        }
    }
}

fn judge(
    test: &Test,
    got: &Contents,
    expected: &Contents,
    must_differ: bool,
    dialect: Dialect,
) -> Result<(), String> {
    let complain = |(index, argument): (&u32, &format::Argument)| {
        let output = argument.output.as_ref()?;
        let got = &got[index];
        let expected = &expected[index];
        match compare::mismatches(output.layout, got, expected, output.tolerance, dialect) {
            Some(text) if !must_differ => Some(format!("argument {index}: {text}")),
            None if must_differ => Some(format!("argument {index} matches, but should not")),
            _ => None,
        }
    };
    let complaints: Vec<String> = test.arguments.iter().filter_map(complain).collect();
    if complaints.is_empty() { Ok(()) } else { Err(complaints.join("\n")) }
}
