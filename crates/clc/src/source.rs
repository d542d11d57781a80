//! The files of a translation unit, and places in them.
//!
//! Each file takes a range of one 32-bit space of positions, again each time that it is included.
//!
//! A standalone source is [`BUNDLE`], then each file that was included as its path and its text,
//! and last an empty path and the main source. Each of these is a netstring: `5:hello,`.

use crate::{Input, limits};
use bumpalo::Bump;
use cruller_ir::{Loc, SourceFile};
use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::io::Read;

const BUNDLE: &[u8] = b"#error this is a Cruller bundle\n";

/// The texts of files, by path.
type Texts<'a> = BTreeMap<&'a str, &'a [u8]>;

/// Where a token stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// Its position or, if a macro's body gave it, that of the outermost macro call.
    pub at: u32,
    /// The position of its text.
    pub spelled: u32,
}

impl Span {
    pub fn new(at: u32) -> Span {
        Span { at, spelled: at }
    }

    /// Whether the body of a macro gave it.
    pub fn is_from_macro(self) -> bool {
        self.at != self.spelled
    }
}

/// A text, once included.
struct File<'a> {
    base: u32,
    text: &'a [u8],
    line_starts: OnceCell<Vec<u32>>,
    /// What the lines are called: first by the file itself, then by each `#line`.
    numberings: Vec<Numbering>,
}

#[derive(Clone, Copy)]
struct Numbering {
    /// The index of the first line that it covers.
    from: usize,
    number: u32,
    /// An index into [`Sources::names`].
    name: usize,
}

/// A position, resolved.
#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    pub name: &'a str,
    pub line: u32,
    /// The text of the line.
    pub text: &'a [u8],
    /// The position of the line's start.
    pub start: u32,
    name_index: usize,
}

/// Finds files, and resolves positions.
pub struct Sources<'a> {
    arena: &'a Bump,
    pub main: &'a [u8],
    files: Vec<File<'a>>,
    /// The name of each file or `#line` directive, and the text whose lines it numbers truly.
    names: Vec<(&'a str, Option<&'a [u8]>)>,
    name_indices: BTreeMap<&'a str, usize>,
    /// The files read so far, by path.
    read: Texts<'a>,
    /// Whether `read` came from a bundle, so that there are no other files.
    is_closed: bool,
    headers: &'a [(String, Vec<u8>)],
    next_position: usize,
    last_place: Cell<Place<'a>>,
}

impl<'a> Sources<'a> {
    pub fn new(arena: &'a Bump, input: &Input<'a>) -> Sources<'a> {
        let bundle = unbundle(input.source);
        let is_closed = bundle.is_some();
        let (read, main) = bundle.unwrap_or((BTreeMap::new(), input.source));
        Sources {
            arena,
            main,
            files: Vec::new(),
            names: Vec::new(),
            name_indices: BTreeMap::new(),
            read,
            is_closed,
            headers: input.headers,
            next_position: 1,
            last_place: Cell::default(),
        }
    }

    /// Gives positions to a text, and returns the first; nothing if the sources are too large.
    pub fn add(&mut self, name: &'a str, text: &'a [u8]) -> Option<u32> {
        let base = self.next_position as u32;
        self.next_position += text.len() + 1;
        if self.next_position > limits::SOURCE_BYTES {
            return None;
        }
        let name = self.name_index(name, Some(text));
        let numberings = vec![Numbering { from: 0, number: 1, name }];
        self.files.push(File { base, text, line_starts: OnceCell::new(), numberings });
        Some(base)
    }

    fn name_index(&mut self, name: &'a str, text: Option<&'a [u8]>) -> usize {
        *self.name_indices.entry(name).or_insert_with(|| {
            self.names.push((name, text));
            self.names.len() - 1
        })
    }

    /// Applies a `#line` directive whose line ends at `position`.
    pub fn renumber(&mut self, position: u32, number: u32, name: Option<&'a str>) {
        let (file, line) = self.file_and_line(position);
        let current = self.place(position).name_index;
        let name = name.map_or(current, |name| self.name_index(name, None));
        self.names[name].1 = None;
        self.files[file].numberings.push(Numbering { from: line + 1, number, name });
    }

    /// The embedded header with this name.
    pub fn header(&mut self, name: &str) -> Option<(&'a str, &'a [u8])> {
        if self.is_closed {
            return self.read.get_key_value(name).map(|(name, text)| (*name, *text));
        }
        let (name, text) = self.headers.iter().find(|(known, _)| known == name)?;
        self.read.insert(name, text);
        Some((name, text))
    }

    /// The regular file at this path.
    pub fn file(&mut self, path: &str) -> Option<(&'a str, &'a [u8])> {
        if let Some((path, text)) = self.read.get_key_value(path) {
            return Some((path, text));
        }
        if self.is_closed {
            return None;
        }
        let metadata = std::fs::metadata(path).ok().filter(|metadata| metadata.is_file())?;
        let length = metadata.len().min(limits::SOURCE_BYTES as u64) as usize;
        let text = self.arena.alloc_slice_fill_copy(length, 0);
        std::fs::File::open(path).ok()?.read_exact(text).ok()?;
        let path = &*self.arena.alloc_str(path);
        self.read.insert(path, text);
        Some((path, text))
    }

    fn file_and_line(&self, position: u32) -> (usize, usize) {
        let index = self.files.partition_point(|file| file.base <= position) - 1;
        let file = &self.files[index];
        (index, file.line_starts().partition_point(|&start| start <= position - file.base) - 1)
    }

    /// Resolves a position, which is not 0.
    pub fn place(&self, position: u32) -> Place<'a> {
        let last = self.last_place.get();
        if position.wrapping_sub(last.start) < last.text.len() as u32 {
            return last;
        }
        let (file, line) = self.file_and_line(position);
        let file = &self.files[file];
        let starts = file.line_starts();
        let end = starts.get(line + 1).map_or(file.text.len(), |&next| next as usize - 1);
        let numbering = file.numberings[file.numberings.partition_point(|n| n.from <= line) - 1];
        let place = Place {
            name: self.names[numbering.name].0,
            line: numbering.number.saturating_add((line - numbering.from) as u32),
            text: &file.text[starts[line] as usize..end],
            start: file.base + starts[line],
            name_index: numbering.name,
        };
        self.last_place.set(place);
        place
    }

    /// The rest of the line from a position, which is not 0.
    pub fn text_from(&self, position: u32) -> &'a [u8] {
        let place = self.place(position);
        &place.text[(position - place.start) as usize..]
    }

    /// The place as the IR records it.
    pub fn loc(&self, span: Span) -> Loc {
        let place = self.place(span.at);
        let column = u16::try_from(span.at - place.start + 1).unwrap_or(u16::MAX);
        match u16::try_from(place.name_index) {
            Ok(file) => Loc { file, line: place.line, column },
            Err(_) => Loc::default(),
        }
    }

    /// The files that [`Sources::loc`] refers to.
    pub fn module_files(&self, keep_text: bool) -> Vec<SourceFile> {
        let file = |&(name, text): &(&str, Option<&[u8]>)| SourceFile {
            name: name.to_owned(),
            text: text.filter(|_| keep_text).map(|text| String::from_utf8_lossy(text).into_owned()),
        };
        self.names.iter().map(file).collect()
    }

    /// The main source together with every file that it read.
    pub fn standalone(&self) -> Vec<u8> {
        if self.read.is_empty() {
            return self.main.to_vec();
        }
        let mut bundle = BUNDLE.to_vec();
        for (path, text) in self.read.iter().chain([(&"", &self.main)]) {
            for part in [path.as_bytes(), text] {
                bundle.extend_from_slice(format!("{}:", part.len()).as_bytes());
                bundle.extend_from_slice(part);
                bundle.push(b',');
            }
        }
        bundle
    }
}

impl File<'_> {
    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let ends = memchr::memchr_iter(b'\n', self.text);
            std::iter::once(0).chain(ends.map(|end| end as u32 + 1)).collect()
        })
    }
}

/// The paths and texts in a bundle, as far as it is well formed.
fn bundled(source: &[u8]) -> Option<impl Iterator<Item = (&str, &[u8])>> {
    let mut rest = source.strip_prefix(BUNDLE)?;
    let mut netstring = move || {
        let (length, tail) = rest.split_at(memchr::memchr(b':', rest)?);
        let (content, tail) =
            tail[1..].split_at_checked(str::from_utf8(length).ok()?.parse().ok()?)?;
        rest = tail.strip_prefix(b",")?;
        Some(content)
    };
    Some(std::iter::from_fn(move || Some((str::from_utf8(netstring()?).ok()?, netstring()?))))
}

/// The files and the main source of a bundle.
fn unbundle(source: &[u8]) -> Option<(Texts<'_>, &[u8])> {
    let mut files = BTreeMap::new();
    for (path, text) in bundled(source)? {
        if path.is_empty() {
            return Some((files, text));
        }
        files.insert(path, text);
    }
    None
}

/// The file with this path in a standalone source, or for an empty path its main text. It allocates nothing.
pub fn standalone_file<'a>(standalone: &'a [u8], path: &str) -> Option<&'a [u8]> {
    match bundled(standalone) {
        Some(mut files) => files.find(|file| file.0 == path).map(|file| file.1),
        None => path.is_empty().then_some(standalone),
    }
}
