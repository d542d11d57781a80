//! Tokens.

use crate::names::Name;
use crate::source::Span;

macro_rules! token_kinds {
    ($($variant:ident = $text:literal,)*) => {
        /// A kind of token. Keywords are identifiers whose [`Name`] says so.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Tok {
            Ident,
            Number,
            Char,
            String,
            /// A stray byte or an unclosed quotation, which is an error only if it is parsed.
            Other,
            /// The end of a directive's line, of a macro's argument, or of the input.
            End,
            $($variant,)*
        }

        impl Tok {
            /// The spelling of a punctuator; nothing for other kinds.
            pub fn text(self) -> &'static str {
                match self {
                    $(Tok::$variant => $text,)*
                    _ => "",
                }
            }
        }
    };
}

token_kinds! {
    LParen = "(", RParen = ")", LBracket = "[", RBracket = "]", LBrace = "{", RBrace = "}",
    Dot = ".", Arrow = "->", Ellipsis = "...", Comma = ",", Colon = ":", Semi = ";",
    Question = "?", Hash = "#", HashHash = "##",
    Plus = "+", Minus = "-", Star = "*", Slash = "/", Percent = "%",
    Amp = "&", Pipe = "|", Caret = "^", Tilde = "~", Bang = "!", Shl = "<<", Shr = ">>",
    PlusPlus = "++", MinusMinus = "--", AmpAmp = "&&", PipePipe = "||",
    Lt = "<", Gt = ">", Le = "<=", Ge = ">=", EqEq = "==", Ne = "!=",
    Eq = "=", PlusEq = "+=", MinusEq = "-=", StarEq = "*=", SlashEq = "/=", PercentEq = "%=",
    AmpEq = "&=", PipeEq = "|=", CaretEq = "^=", ShlEq = "<<=", ShrEq = ">>=",
}

impl Tok {
    /// How tightly a binary operator binds, from 1 for `||` upwards; 0 for other tokens.
    pub fn precedence(self) -> u8 {
        match self {
            Tok::Star | Tok::Slash | Tok::Percent => 10,
            Tok::Plus | Tok::Minus => 9,
            Tok::Shl | Tok::Shr => 8,
            Tok::Lt | Tok::Gt | Tok::Le | Tok::Ge => 7,
            Tok::EqEq | Tok::Ne => 6,
            Tok::Amp => 5,
            Tok::Caret => 4,
            Tok::Pipe => 3,
            Tok::AmpAmp => 2,
            Tok::PipePipe => 1,
            _ => 0,
        }
    }

    /// The operator of a compound assignment: `+` for `+=`.
    pub fn assigning(self) -> Option<Tok> {
        Some(match self {
            Tok::PlusEq => Tok::Plus,
            Tok::MinusEq => Tok::Minus,
            Tok::StarEq => Tok::Star,
            Tok::SlashEq => Tok::Slash,
            Tok::PercentEq => Tok::Percent,
            Tok::AmpEq => Tok::Amp,
            Tok::PipeEq => Tok::Pipe,
            Tok::CaretEq => Tok::Caret,
            Tok::ShlEq => Tok::Shl,
            Tok::ShrEq => Tok::Shr,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Source,
    /// A macro gave it, from its body or from an argument.
    Expansion,
    /// The same, and it names a macro that was being expanded when it was read, and so never expands.
    Frozen,
}

/// A token.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Tok,
    /// Whether white space comes before it.
    pub spaced: bool,
    /// Whether it is the first on its line.
    pub starts_line: bool,
    pub origin: Origin,
    /// The spelling, unless it is a punctuator.
    pub name: Name,
    pub span: Span,
}

// The preprocessor does little but copy tokens, and four more bytes cost it a tenth of its speed.
const _: () = assert!(size_of::<Token>() == 16);

impl Token {
    pub fn is_expanded(self) -> bool {
        self.origin != Origin::Source
    }

    pub fn new(kind: Tok, name: Name, span: Span) -> Token {
        Token { kind, spaced: false, starts_line: false, origin: Origin::Source, name, span }
    }
}
