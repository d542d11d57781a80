//! Splits bytes into preprocessing tokens.
//!
//! A backslash before a line end may stand anywhere. It is nearly always between tokens, so
//! the scanner ignores it, and a token that touches one is scanned again from a joined copy.

use crate::names::{Name, Names};
use crate::source::Span;
use crate::token::{Tok, Token};
use bumpalo::Bump;

/// A place in a text.
#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    text: &'a [u8],
    /// The position of the text's first byte among all sources.
    base: u32,
    at: usize,
    at_line_start: bool,
    /// Where a comment that never ends begins.
    pub open_comment: Option<Span>,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], base: u32) -> Lexer<'a> {
        let at = if text.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
        Lexer { text, base, at, at_line_start: true, open_comment: None }
    }

    /// The place of the next byte.
    pub fn span(&self) -> Span {
        Span::new(self.base + self.at as u32)
    }

    /// The next token; with `within_line`, the line's end gives [`Tok::End`] and is not passed.
    pub fn next(&mut self, names: &mut Names<'a>, arena: &'a Bump, within_line: bool) -> Token {
        let before = self.at;
        self.skip_space(within_line);
        let span = self.span();
        let spaced = self.at != before;
        let rest = &self.text[self.at..];
        if rest.first().is_none_or(|&byte| byte == b'\n') {
            return Token::new(Tok::End, Name::NONE, span);
        }
        let (mut kind, mut length) = scan(rest);
        let mut text = &rest[..length];
        if kind == Tok::Other || rest.get(length) == Some(&b'\\') {
            (kind, text, length) = scan_joined(rest, arena);
        }
        self.at += length;
        let has_name =
            matches!(kind, Tok::Ident | Tok::Number | Tok::Char | Tok::String | Tok::Other);
        let name = if has_name { names.intern(text) } else { Name::NONE };
        let starts_line = std::mem::take(&mut self.at_line_start);
        Token { spaced, starts_line, ..Token::new(kind, name, span) }
    }

    /// Reads `<name>` or `"name"` after `#include`, where quotes and comments mean nothing.
    /// It gives the name and whether it was in quotes.
    pub fn header_name(&mut self) -> Option<(&'a [u8], bool)> {
        self.skip_space(true);
        let (&open, rest) = self.text[self.at..].split_first()?;
        let close = match open {
            b'<' => b'>',
            b'"' => b'"',
            _ => return None,
        };
        let length = memchr::memchr2(close, b'\n', rest).filter(|&end| rest[end] == close)?;
        self.at += length + 2;
        Some((&rest[..length], open == b'"'))
    }

    /// Moves to the end of the line, and gives what was passed.
    pub fn skip_line(&mut self) -> &'a [u8] {
        let start = self.at;
        while let Some(&byte) = self.text.get(self.at) {
            match byte {
                b'\n' => break,
                b'/' | b'\\' => {
                    let before = self.at;
                    self.skip_space(true);
                    self.at = self.at.max(before + 1);
                }
                b'"' | b'\'' => self.at += quoted_length(&self.text[self.at..]).unwrap_or(1),
                _ => self.at += 1,
            }
        }
        &self.text[start..self.at]
    }

    /// Moves past the next `#` that begins a line. It is false at the end of the text.
    pub fn skip_to_directive(&mut self) -> bool {
        loop {
            self.skip_line();
            self.skip_space(false);
            self.at_line_start = false;
            match self.text[self.at..] {
                [] => return false,
                [b'#', ..] => self.at += 1,
                [b'%', b':', ..] => self.at += 2,
                _ => continue,
            }
            return true;
        }
    }

    fn skip_space(&mut self, within_line: bool) {
        while let Some(&byte) = self.text.get(self.at) {
            match byte {
                b' ' | b'\t' | b'\r' | 0 | 0x0b | 0x0c => self.at += 1,
                b'\n' if !within_line => (self.at, self.at_line_start) = (self.at + 1, true),
                b'/' if self.skip_comment() => {}
                b'\\' if self.after_splices(self.at) != self.at => {
                    self.at = self.after_splices(self.at);
                }
                // A no-break space, as text copied from a web page has.
                0xc2 if self.text.get(self.at + 1) == Some(&0xa0) => self.at += 2,
                _ => return,
            }
        }
    }

    fn after_splices(&self, mut at: usize) -> usize {
        while let Some(length) = splice_length(&self.text[at..]) {
            at += length;
        }
        at
    }

    fn skip_comment(&mut self) -> bool {
        let second = self.after_splices(self.at + 1);
        let body = second + 1;
        self.at = match self.text.get(second) {
            Some(b'/') => {
                let mut ends = memchr::memchr_iter(b'\n', &self.text[body..]).map(|end| body + end);
                ends.find(|&end| !is_spliced(&self.text[..end])).unwrap_or(self.text.len())
            }
            Some(b'*') => {
                let end = memchr::memchr_iter(b'*', &self.text[body..])
                    .map(|star| self.after_splices(body + star + 1))
                    .find(|&next| self.text.get(next) == Some(&b'/'));
                if end.is_none() {
                    self.open_comment = Some(self.span());
                }
                end.map_or(self.text.len(), |slash| slash + 1)
            }
            _ => return false,
        };
        true
    }
}

/// The text with a line feed in place of each carriage return that ends a line by itself.
pub fn with_line_feeds<'a>(text: &'a [u8], arena: &'a Bump) -> &'a [u8] {
    let is_alone = |&at: &usize| text.get(at + 1) != Some(&b'\n');
    let mut returns = memchr::memchr_iter(b'\r', text).filter(is_alone).peekable();
    if returns.peek().is_none() {
        return text;
    }
    let copy = arena.alloc_slice_copy(text);
    returns.for_each(|at| copy[at] = b'\n');
    copy
}

/// The length of a backslash and line end at the start of `text`. Blanks may stand between.
fn splice_length(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(b"\\")?;
    let blanks = rest.iter().take_while(|byte| is_blank(**byte)).count();
    (rest.get(blanks) == Some(&b'\n')).then_some(blanks + 2)
}

/// Whether the line end that follows `text` has a backslash before it.
fn is_spliced(text: &[u8]) -> bool {
    text.iter().rfind(|byte| !is_blank(**byte)) == Some(&b'\\')
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}

/// Scans a token that may have splices in it, and gives its spelling and its length in `text`.
#[cold]
fn scan_joined<'a>(text: &[u8], arena: &'a Bump) -> (Tok, &'a [u8], usize) {
    // Enough for any punctuator or character of UTF-8 to be told from a shorter token.
    const LOOKAHEAD: usize = 4;
    let mut joined = Vec::new();
    let mut ends = Vec::new();
    let mut at = 0;
    let mut window = 16;
    loop {
        while joined.len() < window && at < text.len() && text[at] != b'\n' {
            if let Some(length) = splice_length(&text[at..]) {
                at += length;
                continue;
            }
            joined.push(text[at]);
            at += 1;
            ends.push(at);
        }
        let (kind, length) = scan(&joined);
        if joined.len() < window || length + LOOKAHEAD <= joined.len() {
            return (kind, arena.alloc_slice_copy(&joined[..length]), ends[length - 1]);
        }
        window *= 2;
    }
}

/// The kind and length of the token that `text`, which is not empty, begins with.
pub fn scan(text: &[u8]) -> (Tok, usize) {
    use Tok::*;
    let kind = match text {
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | 0x80.., ..] => {
            return match identifier_length(text) {
                0 => (Other, 1),
                length => (Ident, length),
            };
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => return (Number, number_length(text)),
        [quote @ (b'"' | b'\''), ..] => {
            return match quoted_length(text) {
                Some(length) => (if *quote == b'"' { String } else { Char }, length),
                None => (Other, memchr::memchr(b'\n', text).unwrap_or(text.len())),
            };
        }
        [b'(', ..] => LParen,
        [b')', ..] => RParen,
        [b'[', ..] => LBracket,
        [b']', ..] => RBracket,
        [b'{', ..] => LBrace,
        [b'}', ..] => RBrace,
        [b',', ..] => Comma,
        [b';', ..] => Semi,
        [b'?', ..] => Question,
        [b'~', ..] => Tilde,
        [b'%', b':', b'%', b':', ..] => return (HashHash, 4),
        [b'%', b':', ..] => return (Hash, 2),
        [b'<', b':', ..] => return (LBracket, 2),
        [b':', b'>', ..] => return (RBracket, 2),
        [b'<', b'%', ..] => return (LBrace, 2),
        [b'%', b'>', ..] => return (RBrace, 2),
        [b':', ..] => Colon,
        [b'.', b'.', b'.', ..] => Ellipsis,
        [b'.', ..] => Dot,
        [b'#', b'#', ..] => HashHash,
        [b'#', ..] => Hash,
        [b'+', b'+', ..] => PlusPlus,
        [b'+', b'=', ..] => PlusEq,
        [b'+', ..] => Plus,
        [b'-', b'-', ..] => MinusMinus,
        [b'-', b'=', ..] => MinusEq,
        [b'-', b'>', ..] => Arrow,
        [b'-', ..] => Minus,
        [b'*', b'=', ..] => StarEq,
        [b'*', ..] => Star,
        [b'/', b'=', ..] => SlashEq,
        [b'/', ..] => Slash,
        [b'%', b'=', ..] => PercentEq,
        [b'%', ..] => Percent,
        [b'&', b'&', ..] => AmpAmp,
        [b'&', b'=', ..] => AmpEq,
        [b'&', ..] => Amp,
        [b'|', b'|', ..] => PipePipe,
        [b'|', b'=', ..] => PipeEq,
        [b'|', ..] => Pipe,
        [b'^', b'=', ..] => CaretEq,
        [b'^', ..] => Caret,
        [b'!', b'=', ..] => Ne,
        [b'!', ..] => Bang,
        [b'=', b'=', ..] => EqEq,
        [b'=', ..] => Eq,
        [b'<', b'<', b'=', ..] => ShlEq,
        [b'<', b'<', ..] => Shl,
        [b'<', b'=', ..] => Le,
        [b'<', ..] => Lt,
        [b'>', b'>', b'=', ..] => ShrEq,
        [b'>', b'>', ..] => Shr,
        [b'>', b'=', ..] => Ge,
        [b'>', ..] => Gt,
        _ => return (Other, 1),
    };
    (kind, kind.text().len())
}

/// Whether each byte is a letter, a digit, `_` or `$`.
static IS_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
        byte += 1;
    }
    table
};

fn identifier_length(text: &[u8]) -> usize {
    let mut length = 0;
    while let Some(&byte) = text.get(length) {
        if IS_WORD[usize::from(byte)] {
            length += 1;
        } else if let Some(letter) = (byte >= 0x80).then(|| wide_letter(&text[length..])).flatten()
        {
            length += letter.len_utf8();
        } else {
            break;
        }
    }
    length
}

fn wide_letter(text: &[u8]) -> Option<char> {
    let first = text[..text.len().min(4)].utf8_chunks().next()?.valid().chars().next();
    first.filter(|letter| letter.is_alphanumeric())
}

fn number_length(text: &[u8]) -> usize {
    let continues = |pair: &[u8]| match *pair {
        [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] | [_, b'.'] => true,
        _ => IS_WORD[usize::from(pair[1])],
    };
    let mut length = 1;
    loop {
        length += text[length - 1..].windows(2).take_while(|pair| continues(pair)).count();
        match text[length..] {
            [b'\'', digit, ..] if digit.is_ascii_hexdigit() => length += 2,
            _ => return length,
        }
    }
}

/// The length of a string or character literal, if it is closed on its line and has no splice.
fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match *text.get(at)? {
            b'\n' => return None,
            b'\\' if splice_length(&text[at..]).is_some() => return None,
            b'\\' => at += 2,
            byte if byte == text[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}
