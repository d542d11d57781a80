//! Splits a description into sections and `key: value` entries.

use super::{Dialect, Fault};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// A `key: value` line with its continuations.
#[derive(Debug)]
pub struct Entry<'a> {
    pub line: usize,
    pub key: &'a str,
    pub value: String,
    /// Where in the value each further line starts.
    breaks: Vec<usize>,
}

impl Entry<'_> {
    pub fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault { line: self.line, cause: cause.into() }
    }

    /// A fault on the line that holds `word`, which is a slice of the value.
    pub fn fault_at(&self, word: &str, cause: impl Into<String>) -> Fault {
        let offset = word.as_ptr().addr().saturating_sub(self.value.as_ptr().addr());
        let line = self.line + self.breaks.partition_point(|&start| start <= offset);
        Fault { line, cause: cause.into() }
    }
}

#[derive(Debug, Default)]
pub struct Section<'a> {
    pub line: usize,
    pub name: &'a str,
    pub entries: Vec<Entry<'a>>,
    /// The text of an inline program.
    pub raw: String,
}

/// Drops a byte order mark, and converts from UTF-16 if the mark calls for it.
pub fn to_utf8(bytes: &[u8]) -> Vec<u8> {
    match Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding.decode(bytes).0.into_owned().into_bytes(),
        None => bytes.to_vec(),
    }
}

/// A file's text with plain line ends. What is not Unicode is taken as Windows-1252.
pub fn to_text(bytes: &[u8]) -> String {
    let unless_marked = if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    let (text, ..) = unless_marked.decode(bytes);
    text.trim_end_matches('\x1a').replace("\r\n", "\n").replace('\r', "\n")
}

/// The description inside a program's source, and the line on which it starts.
pub fn embedded(text: &str, dialect: Dialect) -> Result<Option<(usize, &str)>, Fault> {
    let line_at = |offset: usize| 1 + text[..offset].matches('\n').count();
    if let Some((before, rest)) = text.split_once("/*!")
        && let Some((description, _)) = rest.rsplit_once("!*/")
    {
        return Ok(Some((line_at(before.len()), description)));
    }
    // A slip in the markers gets a message of its own.
    match text.lines().position(|line| matches!(line.trim(), "[config]" | "[test]")) {
        Some(index) if dialect == Dialect::Cruller => Err(Fault {
            line: index + 1,
            cause: "a description must stand between `/*!` and `!*/`".into(),
        }),
        _ => Ok(None),
    }
}

fn without_comment(line: &str) -> &str {
    line.split_once('#').map_or(line, |(text, _)| text).trim_end()
}

fn header(line: &str) -> Option<&str> {
    let name = without_comment(line).trim_start().strip_prefix('[')?.strip_suffix(']')?.trim();
    name.chars().all(|c| c.is_alphanumeric() || c == ' ' || c == '_').then_some(name)
}

pub fn sections(text: &str, first_line: usize) -> Result<Vec<Section<'_>>, Fault> {
    let mut sections: Vec<Section> = Vec::new();
    let mut lines = (first_line..).zip(text.lines());
    while let Some((line, text)) = lines.next() {
        let fault = |cause: String| Fault { line, cause };
        if let Some(name) = header(text) {
            sections.push(Section { line, name, ..Section::default() });
            continue;
        }
        if let Some(section) = sections.last_mut().filter(|s| s.name.starts_with("program ")) {
            section.raw.extend([text, "\n"]);
            continue;
        }
        let text = without_comment(text).trim_start();
        if text.is_empty() {
            continue;
        }
        let (key, value) = text
            .split_once(':')
            .ok_or_else(|| fault("expected `[section]` or `key: value`".into()))?;
        let key = key.trim_end();
        let value = value.trim_start().to_owned();
        let mut entry = Entry { line, key, value, breaks: Vec::new() };
        while entry.value.ends_with('\\') {
            entry.value.pop();
            let Some((_, more)) = lines.next() else { break };
            entry.breaks.push(entry.value.len());
            entry.value += without_comment(more);
        }
        entry.value.truncate(entry.value.trim_end().len());
        if entry.value.is_empty() {
            return Err(fault(format!("`{key}` has no value")));
        }
        let outside = || fault(format!("`{key}` stands before any section"));
        sections.last_mut().ok_or_else(outside)?.entries.push(entry);
    }
    Ok(sections)
}
