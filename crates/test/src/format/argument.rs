//! Reads the values of `arg_in` and `arg_out`.

use super::lines::Entry;
use super::{Argument, Context, Dialect, Fault, Kind, MOST_DATA_BYTES, Output, npy, number};
use crate::compare::Tolerance;
use crate::data::{Layout, Source};
use crate::element::{Class, Element};
use crate::opencl::{ImageFormat, Sampling};
use opencl_sys::*;

type Names = [(&'static str, u32)];

const ORDERS: &Names = &[
    ("R", CL_R),
    ("Rx", CL_Rx),
    ("A", CL_A),
    ("RG", CL_RG),
    ("RGx", CL_RGx),
    ("RA", CL_RA),
    ("RGB", CL_RGB),
    ("RGBx", CL_RGBx),
    ("RGBA", CL_RGBA),
    ("ARGB", CL_ARGB),
    ("BGRA", CL_BGRA),
    ("INTENSITY", CL_INTENSITY),
    ("LUMINANCE", CL_LUMINANCE),
];
const CHANNELS: &Names = &[
    ("SNORM_INT8", CL_SNORM_INT8),
    ("SNORM_INT16", CL_SNORM_INT16),
    ("UNORM_INT8", CL_UNORM_INT8),
    ("UNORM_INT16", CL_UNORM_INT16),
    ("UNORM_SHORT_565", CL_UNORM_SHORT_565),
    ("UNORM_SHORT_555", CL_UNORM_SHORT_555),
    ("UNORM_INT_101010", CL_UNORM_INT_101010),
    ("SIGNED_INT8", CL_SIGNED_INT8),
    ("SIGNED_INT16", CL_SIGNED_INT16),
    ("SIGNED_INT32", CL_SIGNED_INT32),
    ("UNSIGNED_INT8", CL_UNSIGNED_INT8),
    ("UNSIGNED_INT16", CL_UNSIGNED_INT16),
    ("UNSIGNED_INT32", CL_UNSIGNED_INT32),
    ("HALF_FLOAT", CL_HALF_FLOAT),
    ("FLOAT", CL_FLOAT),
];
/// Piglit cannot read the last two.
const ADDRESSING: &Names = &[
    ("none", CL_ADDRESS_NONE),
    ("clamp_to_edge", CL_ADDRESS_CLAMP_TO_EDGE),
    ("clamp", CL_ADDRESS_CLAMP),
    ("repeat", CL_ADDRESS_REPEAT),
    ("mirrored_repeat", CL_ADDRESS_MIRRORED_REPEAT),
];
const FILTERS: &Names = &[("nearest", CL_FILTER_NEAREST), ("linear", CL_FILTER_LINEAR)];
pub const BOOLEANS: &Names = &[("0", 0), ("1", 1), ("false", 0), ("true", 1)];

/// Reads one entry into its index and an argument with either an input or an output.
pub fn parse(entry: &Entry, context: Context) -> Result<(u32, Argument), Fault> {
    let words: Vec<&str> = entry.value.split_whitespace().collect();
    let mut parser = Parser { entry, context, words: &words };
    let index = parser.natural("an argument's index")?;
    let index = u32::try_from(index).map_err(|_| entry.fault("the index is too large"))?;
    Ok((index, parser.argument()?))
}

struct Parser<'a> {
    entry: &'a Entry<'a>,
    context: Context<'a>,
    /// Those not yet read.
    words: &'a [&'a str],
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str, word: &str) -> Fault {
        self.entry.fault_at(word, format!("expected {what}, found `{word}`"))
    }

    fn next(&mut self, what: &str) -> Result<&'a str, Fault> {
        let missing = || self.entry.fault(format!("expected {what}, but the value ends"));
        self.words.split_off_first().copied().ok_or_else(missing)
    }

    fn eat(&mut self, keyword: &str) -> bool {
        self.eat_if(keyword, Dialect::is_word_in_either_case)
    }

    fn eat_if(&mut self, keyword: &str, is_word: fn(Dialect, &str, &str) -> bool) -> bool {
        let found = self.words.first().is_some_and(|w| is_word(self.context.dialect, w, keyword));
        found && self.words.split_off_first().is_some()
    }

    fn keyword(&mut self, keyword: &str) -> Result<(), Fault> {
        let what = format!("`{keyword}`");
        let word = self.next(&what)?;
        if word == keyword { Ok(()) } else { Err(self.expected(&what, word)) }
    }

    fn natural(&mut self, what: &str) -> Result<usize, Fault> {
        let word = self.next(what)?;
        digits(word).ok_or_else(|| self.expected(what, word))
    }

    fn choice(&mut self, keyword: &str, names: &Names) -> Result<u32, Fault> {
        self.keyword(keyword)?;
        let what = names.iter().map(|name| name.0).collect::<Vec<_>>().join(" or ");
        let word = self.next(&what)?;
        let found =
            names.iter().find(|name| self.context.dialect.is_word_in_either_case(word, name.0));
        found.map(|name| name.1).ok_or_else(|| self.expected(&what, word))
    }

    /// Takes the words before `keyword`, or all of them.
    fn until(&mut self, keyword: &str) -> &'a [&'a str] {
        let end = self.words.iter().position(|word| *word == keyword).unwrap_or(self.words.len());
        let taken;
        (taken, self.words) = self.words.split_at(end);
        taken
    }

    fn is_piglit(&self) -> bool {
        self.context.dialect == Dialect::Piglit
    }

    fn argument(&mut self) -> Result<Argument, Fault> {
        let is_output = self.entry.key == "arg_out";
        let word = self.next("a type, `buffer`, `image` or `sampler`")?;
        if is_output && !matches!(word, "buffer" | "image") {
            return Err(self.expected("`buffer` or `image` in an output", word));
        }
        let argument = match word {
            "sampler" => Argument::bare(self.sampler()?),
            _ => {
                let (kind, layout, data) = self.array(word)?;
                if layout.bytes() > MOST_DATA_BYTES {
                    let limit = MOST_DATA_BYTES >> 20;
                    return Err(self.entry.fault(format!("larger than the limit of {limit} MiB")));
                }
                let data = Parser { words: data, ..*self };
                if is_output {
                    let expected = data.expectation(layout)?;
                    let tolerance = self.tolerance(layout)?;
                    let output = Some(Output { layout, expected, tolerance });
                    Argument { kind, input: None, output }
                } else {
                    data.input(kind, layout)?
                }
            }
        };
        match self.words.first() {
            Some(word) => Err(self.expected("the end of the value", word)),
            None => Ok(argument),
        }
    }

    fn sampler(&mut self) -> Result<Kind, Fault> {
        let modes = if self.is_piglit() { &ADDRESSING[..3] } else { ADDRESSING };
        Ok(Kind::Sampler(Sampling {
            normalized: self.choice("normalized_coords", BOOLEANS)?,
            addressing: self.choice("addressing_mode", modes)?,
            filter: self.choice("filter_mode", FILTERS)?,
        }))
    }

    /// Reads all that follows `first` but the tolerance, and sets aside the words of the data.
    fn array(&mut self, first: &'a str) -> Result<(Kind, Layout, &'a [&'a str]), Fault> {
        match first {
            "buffer" => {
                let what = "a type and a length, such as `int[4]`";
                let word = self.next(what)?;
                let parts = word.strip_suffix(']').and_then(|rest| rest.split_once('['));
                let (name, count) = parts
                    .and_then(|(name, count)| Some((name, digits(count)?)))
                    .ok_or_else(|| self.expected(what, word))?;
                Ok((Kind::Buffer, self.layout(name, count)?, self.until("tolerance")))
            }
            "image" => {
                let name = self.next("a type")?;
                let data = self.until("image_type");
                self.choice("image_type", &[("2d", CL_MEM_OBJECT_IMAGE2D)])?;
                self.keyword("image_width")?;
                let width = self.natural("a width")?;
                self.keyword("image_height")?;
                let height = self.natural("a height")?;
                let order = self.choice("image_channel_order", ORDERS)?;
                let channel = self.choice("image_channel_data_type", CHANNELS)?;
                let format = ImageFormat { width, height, order, channel };
                Ok((Kind::Image(format), self.layout(name, width.saturating_mul(height))?, data))
            }
            _ => Ok((Kind::Value, self.layout(first, 1)?, self.until("tolerance"))),
        }
    }

    fn layout(&self, name: &str, count: usize) -> Result<Layout, Fault> {
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let widths = [("", 1), ("2", 2), ("3", 3), ("4", 4), ("8", 8), ("16", 16)];
        let width = widths.into_iter().find(|width| width.0 == &name[scalar.len()..]);
        match (Element::named(scalar), width) {
            _ if count == 0 && !self.is_piglit() => {
                Err(self.entry.fault("a size of zero holds nothing"))
            }
            (Some(element), Some((_, width))) => Ok(Layout { element, width, count }),
            _ => Err(self.expected("a type such as `int` or `float4`", name)),
        }
    }

    fn input(mut self, kind: Kind, layout: Layout) -> Result<Argument, Fault> {
        let may_be_null = self.is_piglit() || !matches!(kind, Kind::Image(_));
        if self.words.len() == 1 && may_be_null && self.eat("NULL") {
            let is_pointer = kind == Kind::Buffer && self.is_piglit();
            let kind = Kind::Null(if is_pointer { size_of::<cl_mem>() } else { layout.bytes() });
            return Ok(Argument::bare(kind));
        }
        let source = if kind == Kind::Value && self.is_piglit() {
            Source::List(self.counted(layout, false)?)
        } else if self.eat("random") {
            self.bounds(layout.element)?
        } else {
            Source::List(self.list(layout)?)
        };
        Ok(Argument { kind, input: Some((layout, source)), output: None })
    }

    fn bounds(&self, element: Element) -> Result<Source, Fault> {
        let is_real = element.class == Class::Real;
        let (low, high) = match self.numbers(element)?[..] {
            [] if is_real => (element.round(0.0), element.round(1.0)),
            [] => (element.wrap(element.range().0), element.wrap(element.range().1)),
            [low, high] if !self.is_piglit() => (low, high),
            _ => return Err(self.entry.fault("`random` takes two bounds or none")),
        };
        let wraps = |(word, bits): &(&&str, u64)| {
            number::integer(word, self.context.dialect) != Ok(element.integer(*bits))
        };
        if !is_real && let Some((word, _)) = self.words.iter().zip([low, high]).find(wraps) {
            return Err(self.expected(&format!("a bound that {} can hold", element.name), word));
        }
        let ordered = if is_real {
            let low = element.real(low);
            let high = element.real(high);
            low <= high && low.is_finite() && high.is_finite()
        } else {
            element.integer(low) <= element.integer(high)
        };
        let fault = || self.entry.fault("the bounds must be finite, and the lower one first");
        ordered.then_some(Source::Random(low, high)).ok_or_else(fault)
    }

    fn expectation(mut self, layout: Layout) -> Result<Option<Vec<u64>>, Fault> {
        if self.words.len() == 1 && !self.is_piglit() && self.eat("reference") {
            return Ok(None);
        }
        self.list(layout).map(Some)
    }

    fn numbers(&self, element: Element) -> Result<Vec<u64>, Fault> {
        let read = |word: &&str| {
            number::value(word, element, self.context.dialect)
                .map_err(|cause| self.entry.fault_at(word, cause))
        };
        self.words.iter().map(read).collect()
    }

    fn list(mut self, layout: Layout) -> Result<Vec<u64>, Fault> {
        if !self.is_piglit() && self.eat("file") {
            let name = self.words.join(" ");
            let name = name.trim_matches('"');
            // The header of an array adds to the size of its data.
            return super::read_limited(&self.context.folder.join(name), MOST_DATA_BYTES + 0x10000)
                .map_err(|error| error.to_string())
                .and_then(|file| npy::values(&file, layout))
                .map_err(|cause| self.entry.fault(format!("cannot use `{name}`: {cause}")));
        }
        let repeats = self.eat("repeat");
        self.counted(layout, repeats)
    }

    fn counted(&self, layout: Layout, repeats: bool) -> Result<Vec<u64>, Fault> {
        let values = self.numbers(layout.element)?;
        let found = values.len();
        let needed = layout.components();
        if found == needed || repeats && found > 0 {
            return Ok(values);
        }
        Err(self.entry.fault(format!("expected {needed} values, found {found}")))
    }

    fn tolerance(&mut self, layout: Layout) -> Result<Tolerance, Fault> {
        let is_real = layout.element.class == Class::Real;
        if !self.eat("tolerance") {
            return Ok(if is_real { Tolerance::Ulps(0.0) } else { Tolerance::Integer(0) });
        }
        let word = self.next("a tolerance")?;
        let dialect = self.context.dialect;
        let in_ulps = self.eat_if("ulp", Dialect::is_word);
        let fault = |cause| self.entry.fault_at(word, cause);
        let refuse = |cause: &str| Err(fault(cause.into()));
        let may_be_negative =
            self.is_piglit() && !in_ulps && layout.element.class != Class::Unsigned;
        if number::sign(word, dialect).0 && !may_be_negative {
            return refuse("a tolerance cannot be negative");
        }
        match (is_real, in_ulps) {
            (false, true) => refuse("only floating-point types have a tolerance in `ulp`"),
            (false, false) => {
                let most = number::integer(word, dialect).map_err(fault)?;
                Ok(Tolerance::Integer(most.min(u64::MAX.into()) as u64))
            }
            (true, true) if self.is_piglit() => {
                Ok(Tolerance::Ulps(number::integer(word, dialect).map_err(fault)? as f64))
            }
            (true, _) => match number::real(word, dialect).map_err(fault)? {
                most if most.is_nan() => refuse("a tolerance must be a number"),
                most if in_ulps => Ok(Tolerance::Ulps(most)),
                most => Ok(Tolerance::Absolute(most)),
            },
        }
    }
}

/// A number that is only digits. One that overflows is left for a limit to refuse.
fn digits(word: &str) -> Option<usize> {
    let is_number = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| word.parse().unwrap_or(usize::MAX))
}
