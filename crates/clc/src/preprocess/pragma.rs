//! Pragmas. Those that are not known are ignored, as C asks, unless they change results elsewhere.

use super::Preprocessor;
use crate::attribute_names::changes_meaning;
use crate::diagnostics::Result;
use crate::source::Span;
use crate::token::{Tok, Token};
use crate::warning::{Levels, Warning};
use cruller_ir::Unroll;

/// Extensions that older programs enable, and whose functions need no enabling.
const CORE_EXTENSIONS: &[&str] = &[
    "all",
    "cl_amd_printf",
    "cl_intel_printf",
    "cl_amd_fp64",
    "cl_clang_storage_class_specifiers",
];

/// A pragma that the parser acts on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pragma {
    /// For the next loop.
    Unroll(Unroll),
    /// Whether `a * b + c` may be fused, until the end of the block.
    Contract(bool),
    /// The greatest alignment of a struct's members, if any.
    Pack(Option<u64>),
    PushPack,
    PopPack,
    /// What becomes of warnings from here on.
    Diagnostic(Levels),
}

impl Pragma {
    /// What a request to unroll by this factor comes to.
    pub fn unroll_by(factor: u64) -> Unroll {
        if factor <= 1 { Unroll::Never } else { Unroll::Always }
    }
}

/// Whether other compilers give a pragma an effect on results that it would not have here.
fn changes_results(words: &[&[u8]]) -> bool {
    match *words {
        [b"OPENCL", b"SELECT_ROUNDING_MODE", mode] => mode != b"rte",
        [b"STDC", b"FENV_ROUND", mode] => !matches!(mode, b"FE_TONEAREST" | b"FE_DYNAMIC"),
        [b"clang", b"fp", b"eval_method", b"(", method, ..] => method != b"source",
        [b"options", b"align", b"=", layout] | [b"align", b"=", layout] => {
            matches!(layout, b"packed" | b"mac68k")
        }
        [b"scalar_storage_order", b"big", ..] | [b"redefine_extname", ..] => true,
        [b"clang", b"attribute", ..] => {
            words.iter().any(|word| str::from_utf8(word).is_ok_and(changes_meaning))
        }
        _ => false,
    }
}

impl Preprocessor<'_, '_> {
    /// Carries out `_Pragma("...")`, whose first token has been read.
    pub(super) fn pragma_operator(&mut self, operator: Token) -> Result {
        let [open, string, close] = [self.expanded()?, self.expanded()?, self.expanded()?];
        if open.kind != Tok::LParen || close.kind != Tok::RParen {
            return self.error(operator.span, "_Pragma takes a string literal in parentheses");
        }
        let text = self.unit.arena.alloc_str(&self.string_value(string)?);
        self.spend(text.len(), operator.span)?;
        let tokens = self.tokenize(text.as_bytes(), operator.span);
        self.pragma(tokens, operator.span)
    }

    pub(super) fn pragma(&mut self, mut tokens: Vec<Token>, span: Span) -> Result {
        let words: Vec<&[u8]> = tokens.iter().map(|&token| self.spelling(token)).collect();
        let pragma = match words[..] {
            [b"unroll"] => Pragma::Unroll(Unroll::Always),
            [b"nounroll"] => Pragma::Unroll(Unroll::Never),
            [b"unroll", ..] => {
                // Clang lets a semicolon follow.
                tokens.pop_if(|last| last.kind == Tok::Semi);
                let factor = self.expand_all(tokens.split_off(1), span)?;
                Pragma::Unroll(self.unroll_factor(&factor, span)?)
            }
            [b"clang", b"loop", b"unroll", b"(", b"disable", ..] => Pragma::Unroll(Unroll::Never),
            [b"clang", b"loop", b"unroll", b"(", ..] => Pragma::Unroll(Unroll::Always),
            [b"OPENCL" | b"STDC", b"FP_CONTRACT", state] => Pragma::Contract(state != b"OFF"),
            [b"clang", b"fp", b"contract", b"(", state, ..] => Pragma::Contract(state != b"off"),
            [b"pack", b"(", .., b")"] => {
                let arguments = self.expand_all(tokens[2..tokens.len() - 1].to_vec(), span)?;
                self.pack(&arguments);
                return Ok(());
            }
            [b"clang" | b"GCC", b"diagnostic", action, ..] => {
                Pragma::Diagnostic(self.diagnostic_pragma(action, tokens.get(3))?)
            }
            _ if changes_results(&words) => {
                return self.error(span, "this pragma would change results, and is not supported");
            }
            _ => return self.preprocessor_pragma(&words, &tokens),
        };
        self.emit(pragma);
        Ok(())
    }

    fn emit(&mut self, pragma: Pragma) {
        self.output.pragmas.push((self.output.tokens.len(), pragma));
    }

    fn diagnostic_pragma(&mut self, action: &[u8], option: Option<&Token>) -> Result<Levels> {
        let mut levels = self.unit.diagnostics.levels;
        let option = option.filter(|token| token.kind == Tok::String);
        let option = option.map(|&token| self.string_value(token)).transpose()?;
        match (action, option.as_ref().and_then(|option| option.strip_prefix("-W"))) {
            (b"push", _) => self.saved_levels.push(levels),
            (b"pop", _) => levels = self.saved_levels.pop().unwrap_or(levels),
            (b"ignored", Some(name)) => levels.ignore(name),
            (b"warning", Some(name)) => levels.warn(name),
            (b"error" | b"fatal", Some(name)) => levels.refuse(name),
            _ => {}
        }
        self.unit.diagnostics.levels = levels;
        Ok(levels)
    }

    fn unroll_factor(&mut self, tokens: &[Token], span: Span) -> Result<Unroll> {
        // A factor that names a variable or an enumerator is taken to be more than 1.
        if tokens.is_empty() || tokens.iter().any(|token| token.kind == Tok::Ident) {
            return Ok(Unroll::Always);
        }
        Ok(Pragma::unroll_by(self.evaluate_integer(tokens, span)?))
    }

    fn pack(&mut self, arguments: &[Token]) {
        if arguments.is_empty() {
            self.emit(Pragma::Pack(None));
        }
        for &token in arguments {
            match (token.kind, self.unit.names.text(token.name)) {
                (_, "push") => self.emit(Pragma::PushPack),
                (_, "pop") => self.emit(Pragma::PopPack),
                (Tok::Number, text) => match text.parse() {
                    Ok(align @ (1 | 2 | 4 | 8 | 16)) => self.emit(Pragma::Pack(Some(align))),
                    _ => {
                        let text = "#pragma pack takes 1, 2, 4, 8 or 16";
                        self.unit.diagnostics.warn(
                            Warning::IgnoredPragmas,
                            token.span,
                            text.into(),
                        );
                    }
                },
                _ => {}
            }
        }
    }

    fn preprocessor_pragma(&mut self, words: &[&[u8]], tokens: &[Token]) -> Result {
        match words {
            [b"GCC", kind @ (b"warning" | b"error"), text]
            | [b"GCC", kind @ (b"warning" | b"error"), b"(", text, b")"] => {
                let text = String::from_utf8_lossy(text).into_owned();
                if *kind == b"error" {
                    return self.error(tokens[1].span, text);
                }
                self.unit.diagnostics.warn(Warning::PragmaMessages, tokens[1].span, text);
            }
            [b"message", text] | [b"message", b"(", text, b")"] => {
                let text = String::from_utf8_lossy(text).into_owned();
                self.unit.diagnostics.warn(Warning::PragmaMessages, tokens[0].span, text);
            }
            [b"once"] => {
                self.read_once.extend(self.unit.sources.file(self.frame.path).map(|file| file.1))
            }
            [b"OPENCL", b"EXTENSION", _, b":", b"enable"] => {
                let name = self.unit.names.text(tokens[2].name);
                if !self.unit.input.target.has(name)
                    && !CORE_EXTENSIONS.contains(&name)
                    && !self.unit.dialect.is_library
                {
                    let text = format!("the device does not have the extension '{name}'");
                    self.unit.diagnostics.warn(Warning::IgnoredPragmas, tokens[2].span, text);
                }
            }
            [action @ (b"push_macro" | b"pop_macro"), b"(", _, b")"] => {
                let text = self.string_value(tokens[2])?;
                let name = self.synthesize(Tok::Ident, text.as_bytes(), tokens[2].span)?.name;
                if *action == b"push_macro" {
                    self.saved_macros.push((name, self.macros.get(name)));
                } else if let Some(index) =
                    self.saved_macros.iter().rposition(|saved| saved.0 == name)
                {
                    self.macros.set(name, self.saved_macros.remove(index).1);
                }
            }
            _ => {}
        }
        Ok(())
    }
}
