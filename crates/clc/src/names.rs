//! Interned spellings, and the keywords among them.

use crate::token::{Tok, Token};
use rustc_hash::FxHashMap;

/// The spelling of an identifier or a literal. Equal spellings have equal names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(u32);

impl Name {
    /// The empty spelling, which punctuators and anonymous things have.
    pub const NONE: Name = Name(0);
}

/// A value for each name, which starts as the default.
#[derive(Default)]
pub struct NameMap<T>(Vec<T>);

impl<T: Copy + Default> NameMap<T> {
    pub fn get(&self, name: Name) -> T {
        self.0.get(name.0 as usize).copied().unwrap_or_default()
    }

    /// Sets a name's value and gives the old one.
    pub fn set(&mut self, name: Name, value: T) -> T {
        let index = name.0 as usize;
        if index >= self.0.len() {
            self.0.resize(index + 32, T::default());
        }
        std::mem::replace(&mut self.0[index], value)
    }
}

/// A reserved word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Void,
    Bool,
    Char,
    Short,
    Int,
    Long,
    Int128,
    Half,
    Float,
    Double,
    Signed,
    Unsigned,
    Struct,
    Union,
    Enum,
    Typeof,
    TypeofUnqual,
    AutoType,
    BitInt,
    Nullability,
    Const,
    Volatile,
    Restrict,
    Global,
    Local,
    Constant,
    Private,
    Generic,
    ReadOnly,
    WriteOnly,
    ReadWrite,
    Attribute,
    Alignas,
    Typedef,
    Extern,
    Static,
    /// `auto` or `register`.
    Automatic,
    Inline,
    Noreturn,
    Kernel,
    // The words above can begin a declaration, and those below cannot.
    Extension,
    StaticAssert,
    If,
    Else,
    Switch,
    Case,
    Default,
    While,
    Do,
    For,
    Goto,
    Continue,
    Break,
    Return,
    Asm,
    Sizeof,
    Alignof,
    Countof,
    Real,
    Imaginary,
    Label,
    VecStep,
    GenericSelection,
    True,
    False,
}

impl Keyword {
    pub fn starts_declaration(self) -> bool {
        self as u8 <= Keyword::Kernel as u8
    }

    fn from_text(text: &[u8]) -> Option<Keyword> {
        use Keyword::*;
        Some(match text {
            b"void" => Void,
            b"bool" | b"_Bool" => Bool,
            b"char" => Char,
            b"short" => Short,
            b"int" => Int,
            b"long" => Long,
            b"__int128" => Int128,
            b"half" | b"_Float16" | b"__fp16" => Half,
            b"float" => Float,
            b"double" => Double,
            b"signed" | b"__signed" | b"__signed__" => Signed,
            b"unsigned" => Unsigned,
            b"struct" => Struct,
            b"union" => Union,
            b"enum" => Enum,
            b"__typeof__" | b"__typeof" => Typeof,
            b"__typeof_unqual__" | b"__typeof_unqual" => TypeofUnqual,
            b"__auto_type" => AutoType,
            b"_BitInt" | b"_ExtInt" => BitInt,
            b"_Nonnull" | b"_Nullable" | b"_Null_unspecified" => Nullability,
            b"_Countof" => Countof,
            b"__real__" | b"__real" => Real,
            b"__imag__" | b"__imag" => Imaginary,
            b"__label__" => Label,
            b"const" | b"__const" | b"__const__" => Const,
            b"volatile" | b"__volatile" | b"__volatile__" => Volatile,
            b"restrict" | b"__restrict" | b"__restrict__" => Restrict,
            b"global" | b"__global" => Global,
            b"local" | b"__local" => Local,
            b"constant" | b"__constant" => Constant,
            b"private" | b"__private" => Private,
            b"generic" | b"__generic" => Generic,
            b"read_only" | b"__read_only" => ReadOnly,
            b"write_only" | b"__write_only" => WriteOnly,
            b"read_write" | b"__read_write" => ReadWrite,
            b"__attribute__" | b"__attribute" => Attribute,
            b"_Alignas" => Alignas,
            b"typedef" => Typedef,
            b"extern" => Extern,
            b"static" => Static,
            b"auto" | b"register" => Automatic,
            b"inline" | b"__inline" | b"__inline__" => Inline,
            b"_Noreturn" => Noreturn,
            b"kernel" | b"__kernel" => Kernel,
            b"__extension__" => Extension,
            b"_Static_assert" => StaticAssert,
            b"if" => If,
            b"else" => Else,
            b"switch" => Switch,
            b"case" => Case,
            b"default" => Default,
            b"while" => While,
            b"do" => Do,
            b"for" => For,
            b"goto" => Goto,
            b"continue" => Continue,
            b"break" => Break,
            b"return" => Return,
            b"__asm" | b"__asm__" => Asm,
            b"sizeof" => Sizeof,
            b"_Alignof" | b"__alignof" | b"__alignof__" => Alignof,
            b"vec_step" => VecStep,
            b"_Generic" => GenericSelection,
            b"true" => True,
            b"false" => False,
            _ => return None,
        })
    }
}

/// Every spelling seen so far.
pub struct Names<'a> {
    ids: FxHashMap<&'a [u8], Name>,
    entries: Vec<(&'a [u8], Option<Keyword>)>,
}

impl<'a> Names<'a> {
    pub fn new() -> Names<'a> {
        const TYPICAL: usize = 100;
        let ids = FxHashMap::with_capacity_and_hasher(TYPICAL, Default::default());
        let mut names = Names { ids, entries: Vec::with_capacity(TYPICAL) };
        names.intern(b"");
        names
    }

    pub fn intern(&mut self, text: &'a [u8]) -> Name {
        *self.ids.entry(text).or_insert_with(|| {
            self.entries.push((text, Keyword::from_text(text)));
            Name(self.entries.len() as u32 - 1)
        })
    }

    /// The name of `text`, if it has been seen.
    pub fn find(&self, text: &[u8]) -> Option<Name> {
        self.ids.get(text).copied()
    }

    pub fn bytes(&self, name: Name) -> &'a [u8] {
        self.entries[name.0 as usize].0
    }

    /// The spelling as text. That of an identifier is always valid UTF-8.
    pub fn text(&self, name: Name) -> &'a str {
        str::from_utf8(self.bytes(name)).unwrap_or("\u{fffd}")
    }

    pub fn keyword(&self, name: Name) -> Option<Keyword> {
        self.entries[name.0 as usize].1
    }

    pub fn spelling(&self, token: Token) -> &'a [u8] {
        if token.name == Name::NONE { token.kind.text().as_bytes() } else { self.bytes(token.name) }
    }

    /// A token as a message refers to it.
    pub fn describe(&self, token: Token) -> String {
        const LONGEST: usize = 40;
        let text = self.spelling(token);
        match token.kind {
            Tok::End => "the end of the input".to_owned(),
            _ => format!("'{}'", text[..text.len().min(LONGEST)].escape_ascii())
                .replace("\\\"", "\""),
        }
    }
}
