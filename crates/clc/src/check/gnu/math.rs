//! The names of C's math library, and the tests of floating-point numbers.

use super::{Expansion, Gnu};
use crate::ast::Expr;
use crate::check::Checker;
use crate::source::Span;
use crate::types::Ty;
use cruller_front::Num;

/// The functions that have the same name and meaning in OpenCL C.
const SHARED: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp \
    exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma log log10 \
    log1p log2 logb modf nextafter pow remainder remquo rint round signbit sin sinh sqrt tan tanh \
    tgamma trunc";

/// The tests that take any floating-point type, and have the same name in OpenCL C.
const TESTS: &str = "isfinite isgreater isgreaterequal isinf isless islessequal islessgreater isnan \
    isnormal isunordered signbit";

fn listed(list: &'static str, name: &str) -> Option<&'static str> {
    list.split(' ').find(|&listed| listed == name)
}

/// The library's name for a function of C.
pub fn library_name(name: &str) -> Option<&'static str> {
    Some(match name {
        "nearbyint" | "roundeven" => "rint",
        "scalbn" => "ldexp",
        "powi" => "pown",
        "fmaximum_num" | "maximumnum" | "maxnum" => "fmax",
        "fminimum_num" | "minimumnum" | "minnum" => "fmin",
        "sincos" => "__gnu_sincos",
        "canonicalize" => "__gnu_canonicalize",
        _ => return listed(SHARED, name),
    })
}

pub fn named(name: &str) -> Option<Gnu> {
    let generic = match name {
        "isinf_sign" => Some("__gnu_isinf_sign"),
        "isfpclass" => Some("__gnu_isfpclass"),
        "issignaling" => Some("__gnu_issignaling"),
        "issubnormal" => Some("__gnu_issubnormal"),
        "iszero" => Some("__gnu_iszero"),
        "fpclassify" => Some("__gnu_fpclassify"),
        _ => listed(TESTS, name),
    };
    if let Some(test) = generic {
        return Some(Gnu::Math(test, None));
    }
    let suffixes = [("", Num::Double), ("f", Num::Float), ("f16", Num::Half)];
    suffixes.iter().find_map(|&(suffix, num)| {
        let (infinity, quiet) = match num {
            Num::Half => (0x7c00, 1 << 9),
            Num::Float => (f32::INFINITY.to_bits().into(), 1 << 22),
            _ => (f64::INFINITY.to_bits(), 1 << 51),
        };
        Some(match name.strip_suffix(suffix)? {
            "inf" | "huge_val" => Gnu::Constant(num, infinity),
            "nan" => Gnu::Constant(num, infinity | quiet),
            "nans" => Gnu::Constant(num, infinity | quiet >> 1),
            "lround" | "llround" => Gnu::RoundToLong("round", num),
            "lrint" | "llrint" => Gnu::RoundToLong("rint", num),
            stem => Gnu::Math(library_name(stem)?, Some(num)),
        })
    })
}

impl<'a> Checker<'_, 'a> {
    /// The value of an exact function of constants, which Clang lets stand in an initialiser.
    fn fold_math(
        &mut self,
        name: &str,
        ty: Ty<'a>,
        args: &[Expr<'a>],
        span: Span,
    ) -> Option<Expr<'a>> {
        let known = |arg: &Expr<'a>| {
            arg.ty.scalar().filter(|_| arg.looks_constant)?;
            let exact = self.converted(self.converted(arg, ty), Num::Double.into());
            Some(f64::from_bits(self.evaluate(exact)? as u64))
        };
        let values: Vec<f64> = args.iter().map(known).collect::<Option<_>>()?;
        let truth = |truth: bool| Some(self.constant(Num::Int, truth.into(), span));
        let number = match (name, &values[..]) {
            ("isnan", [x]) => return truth(x.is_nan()),
            ("isinf", [x]) => return truth(x.is_infinite()),
            ("isfinite", [x]) => return truth(x.is_finite()),
            ("fabs", [x]) => x.abs(),
            ("copysign", [x, y]) => x.copysign(*y),
            // Between two zeros, the library decides.
            ("fmax", [x, y]) if x != y => x.max(*y),
            ("fmin", [x, y]) if x != y => x.min(*y),
            _ => return None,
        };
        Some(self.converted(self.constant(Num::Double, number.to_bits(), span), ty))
    }

    pub(super) fn call_math(
        &mut self,
        name: &'a str,
        given: Option<Num>,
        args: &[Expr<'a>],
        span: Span,
    ) -> Expansion<'a> {
        let mut args = args.to_vec();
        if name == "__gnu_fpclassify" && !args.is_empty() {
            // The number comes last, and the library's overloads are told apart by their first.
            args.rotate_right(1);
        }
        let widest =
            || args.iter().filter_map(|arg| arg.ty.scalar()).max().filter(|num| num.is_float());
        let ty = given.or_else(widest)?.into();
        if let Some(folded) = self.fold_math(name, ty, &args, span) {
            return Some(Ok(folded));
        }
        match self.available(ty, span) {
            Ok(ty) => self.call_for(name, ty, &args, span),
            Err(reported) => Some(Err(reported)),
        }
    }
}
