//! Writes reports for people and for other programs.

use crate::{FileReport, TestReport, Verdict};
use serde_json::json;

/// The form of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A line per file, the details of what went wrong, and a summary.
    Human,
    /// The lines that Piglit's runner prints.
    Piglit,
    /// JUnit's XML, with a suite per file.
    Junit,
    /// One JSON document.
    Json,
}

/// Turns reports into text, as early as the format allows.
pub struct Printer {
    format: Format,
    verbose: bool,
    reports: Vec<FileReport>,
}

impl Printer {
    /// If `verbose`, people also see passing tests and what they printed.
    pub fn new(format: Format, verbose: bool) -> Printer {
        Printer { format, verbose, reports: Vec::new() }
    }

    /// The text to print now that this file is done.
    pub fn file(&mut self, report: &FileReport) -> String {
        self.reports.push(report.clone());
        match self.format {
            Format::Human => human(report, self.verbose),
            Format::Piglit => piglit(report),
            Format::Junit | Format::Json => String::new(),
        }
    }

    /// The text to print last.
    pub fn finish(self) -> String {
        let cases: Vec<TestReport> = self.reports.iter().flat_map(FileReport::cases).collect();
        let [passed, failed, skipped, warned, malformed] =
            [Verdict::Pass, Verdict::Fail, Verdict::Skip, Verdict::Warn, Verdict::Malformed]
                .map(|verdict| count(&cases, verdict));
        match self.format {
            Format::Human => {
                let files = self.reports.len();
                let mut text = format!("\n{files} file{}: ", if files == 1 { "" } else { "s" });
                text += &format!("{passed} passed, {failed} failed, {skipped} skipped");
                for (number, word) in [(warned, "warned"), (malformed, "malformed")] {
                    if number > 0 {
                        text += &format!(", {number} {word}");
                    }
                }
                text + "\n"
            }
            Format::Piglit => String::new(),
            Format::Junit => {
                let suites: String = self.reports.iter().map(junit_suite).collect();
                let head = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>";
                format!("{head}\n<testsuites {}>\n{suites}</testsuites>\n", junit_counts(&cases))
            }
            Format::Json => {
                let summary = json!({
                    "pass": passed, "fail": failed, "skip": skipped, "warn": warned,
                    "malformed": malformed,
                });
                format!("{:#}\n", json!({ "files": self.reports, "summary": summary }))
            }
        }
    }
}

fn count(cases: &[TestReport], verdict: Verdict) -> usize {
    cases.iter().filter(|case| case.verdict == verdict).count()
}

/// A name on one line, with nothing in it that a terminal would obey.
pub fn plain(name: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    name.chars().map(escape).collect()
}

fn indented(text: &str, spaces: usize) -> String {
    text.lines().map(|line| format!("{:spaces$}{line}\n", "")).collect()
}

fn human(report: &FileReport, verbose: bool) -> String {
    let label = |verdict| match verdict {
        Verdict::Skip => "skip",
        Verdict::Pass => "pass",
        Verdict::Warn => "warn",
        Verdict::Fail => "FAIL",
        Verdict::Malformed => "MALFORMED",
    };
    let mut text = format!("{} {}\n", label(report.verdict), plain(&report.path));
    text += &indented(&report.message, 5);
    for test in report.tests.iter().filter(|test| verbose || test.verdict != Verdict::Pass) {
        text += &format!(
            "     {} {}\n{}",
            label(test.verdict),
            plain(&test.name),
            indented(&test.message, 10)
        );
    }
    if verbose || report.verdict > Verdict::Pass {
        text += &indented(&report.output, 5);
    }
    text
}

/// Free text is indented, so that none of it can pass for a result.
fn piglit(report: &FileReport) -> String {
    let word = |verdict| json!(if verdict == Verdict::Malformed { Verdict::Warn } else { verdict });
    let mut text = format!("## {}\n", plain(&report.path));
    text += &(indented(&report.output, 2) + &indented(&report.message, 2));
    for test in &report.tests {
        let name = json!(test.name);
        let verdict = word(test.verdict);
        text += &indented(&test.message, 2);
        text += &format!("PIGLIT: {{\"subtest\": {{{name} : {verdict}}}}}\n");
    }
    text + &format!("PIGLIT: {{\"result\": {} }}\n", word(report.verdict))
}

/// Escapes text for an element or an attribute. XML has no way to write most control characters.
fn xml(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '<' | '>' | '"' | '\n' | '\t' => format!("&#{};", u32::from(c)),
        '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.to_string(),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

fn junit_counts(cases: &[TestReport]) -> String {
    let failures = count(cases, Verdict::Fail);
    let skipped = count(cases, Verdict::Skip);
    let tests = cases.len();
    let errors = count(cases, Verdict::Malformed);
    format!(r#"tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}""#)
}

fn junit_suite(report: &FileReport) -> String {
    let path = xml(&report.path);
    let cases = report.cases();
    let counts = junit_counts(&cases);
    let time = report.seconds;
    let mut text = format!("  <testsuite name=\"{path}\" {counts} time=\"{time:.3}\">\n");
    for case in &cases {
        let name = xml(&case.name);
        let time = case.seconds;
        let message = xml(&case.message);
        let detail = match case.verdict {
            Verdict::Pass | Verdict::Warn => String::new(),
            Verdict::Skip => format!("<skipped message=\"{message}\"/>"),
            Verdict::Fail => format!("<failure message=\"{message}\"/>"),
            Verdict::Malformed => format!("<error message=\"{message}\"/>"),
        };
        let attributes = format!("classname=\"{path}\" name=\"{name}\" time=\"{time:.3}\"");
        text += &format!("    <testcase {attributes}>{detail}</testcase>\n");
    }
    if !report.output.is_empty() {
        text += &format!("    <system-out>{}</system-out>\n", xml(&report.output));
    }
    text + "  </testsuite>\n"
}
