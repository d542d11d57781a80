//! The warnings by name, and the switches that turn them on, off, or into errors.

/// When a warning is on, and whether `-Werror` makes it an error.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// Clang gives it by default.
    Usual,
    /// It must be asked for.
    Optional,
    /// On by default. Clang lacks it, so only `-Werror=name` makes it an error.
    Own,
    /// The same, but it must be asked for.
    OwnOptional,
}

macro_rules! warnings {
    ($($variant:ident = $name:literal, $class:ident, $groups:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Warning {
            $($variant,)*
        }

        /// Each warning's name, its class, and the groups that it is in.
        const TABLE: &[(&str, Class, &str)] = &[$(($name, Class::$class, $groups),)*];
    };
}

warnings! {
    ArrayBounds = "array-bounds", Usual, "";
    BitwiseOpParentheses = "bitwise-op-parentheses", Optional, "parentheses all";
    CompareDistinctPointerTypes = "compare-distinct-pointer-types", Usual, "";
    ConstantConversion = "constant-conversion", Usual, "conversion";
    ConstantLogicalOperand = "constant-logical-operand", Usual, "";
    DanglingElse = "dangling-else", Usual, "parentheses all";
    DeprecatedDeclarations = "deprecated-declarations", Usual, "deprecated";
    Directive = "#warnings", Usual, "cpp";
    DiscardsQualifiers = "incompatible-pointer-types-discards-qualifiers", Usual, "incompatible-pointer-types";
    DivergentBarrier = "divergent-barrier", Own, "all";
    DivisionByZero = "division-by-zero", Usual, "div-by-zero";
    EmptyBody = "empty-body", Usual, "";
    ExcessInitializers = "excess-initializers", Usual, "";
    Format = "format", Usual, "most all";
    FormatExtraArgs = "format-extra-args", Usual, "format most all";
    FormatInsufficientArgs = "format-insufficient-args", Usual, "format most all";
    FormatInvalidSpecifier = "format-invalid-specifier", Usual, "format most all";
    IgnoredPragmas = "ignored-pragmas", Usual, "pragmas";
    IncompatiblePointerTypes = "incompatible-pointer-types", Usual, "";
    IntegerOverflow = "integer-overflow", Usual, "";
    LiteralConversion = "literal-conversion", Usual, "conversion";
    LiteralRange = "literal-range", Usual, "";
    LogicalNotParentheses = "logical-not-parentheses", Usual, "parentheses all";
    LogicalOpParentheses = "logical-op-parentheses", Optional, "parentheses all";
    MacroRedefined = "macro-redefined", Usual, "";
    Multichar = "multichar", Usual, "most all";
    NullDereference = "null-dereference", Usual, "";
    OutOfRangeCompare = "tautological-constant-out-of-range-compare", Usual, "tautological-constant-compare tautological-compare most all";
    Parentheses = "parentheses", Usual, "all";
    PointerBoolConversion = "pointer-bool-conversion", Usual, "bool-conversion conversion";
    PointerIntegerCompare = "pointer-integer-compare", Usual, "";
    PointerSign = "pointer-sign", Optional, "all";
    PossiblyDivergentBarrier = "possibly-divergent-barrier", OwnOptional, "all";
    PragmaMessages = "#pragma-messages", Own, "";
    ReturnStackAddress = "return-stack-address", Usual, "return-local-addr dangling";
    ReturnType = "return-type", Usual, "most all";
    SelfAssign = "self-assign", Optional, "most all";
    ShiftCountOverflow = "shift-count-overflow", OwnOptional, "all";
    ShiftOpParentheses = "shift-op-parentheses", Usual, "parentheses all";
    SignCompare = "sign-compare", Optional, "extra";
    SizeofArrayArgument = "sizeof-array-argument", Usual, "most all";
    SizeofPointerDiv = "sizeof-pointer-div", Usual, "";
    StringPlusInt = "string-plus-int", Usual, "most all";
    Switch = "switch", Usual, "all";
    TautologicalCompare = "tautological-compare", Usual, "most all";
    UnevaluatedExpression = "unevaluated-expression", Usual, "unused-value unused most all";
    Uninitialized = "uninitialized", Optional, "most all";
    UnknownAttributes = "unknown-attributes", Usual, "attributes";
    Unsequenced = "unsequenced", Usual, "sequence-point";
    UnusedComparison = "unused-comparison", Usual, "unused-value unused most all";
    UnusedParameter = "unused-parameter", Optional, "extra";
    UnusedResult = "unused-result", Usual, "unused-value unused most all";
    UnusedValue = "unused-value", Usual, "unused most all";
    UnusedVariable = "unused-variable", Optional, "unused most all";
    VectorBounds = "vector-bounds", Own, "all";
    XorUsedAsPow = "xor-used-as-pow", Usual, "";
}

/// Warnings, with a bit for each.
type Set = u64;

const _: () = assert!(TABLE.len() <= Set::BITS as usize);

impl Warning {
    pub fn name(self) -> &'static str {
        TABLE[self as usize].0
    }

    fn is_in(self, set: Set) -> bool {
        set >> self as u32 & 1 != 0
    }
}

fn select(is_wanted: impl Fn(&(&str, Class, &str)) -> bool) -> Set {
    TABLE.iter().rev().fold(0, |set, entry| set << 1 | Set::from(is_wanted(entry)))
}

/// What a warning's or a group's name stands for. Clang has many more, which stand for nothing.
fn named(name: &str) -> Set {
    select(|&(own, _, groups)| {
        name == own || name == "everything" || groups.split_whitespace().any(|group| group == name)
    })
}

/// The answer of `__has_warning`.
pub fn exists(name: &str) -> bool {
    named(name) != 0
}

/// What becomes of each warning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Levels {
    on: Set,
    errors: Set,
}

impl Levels {
    /// Applies what followed each `-W`. A switch that names a warning wins over plain `-Werror`.
    pub fn new(switches: &[String]) -> Levels {
        let on = select(|entry| matches!(entry.1, Class::Usual | Class::Own));
        let mut levels = Levels { on, errors: 0 };
        if switches
            .iter()
            .rfind(|switch| matches!(&switch[..], "error" | "no-error"))
            .is_some_and(|last| last == "error")
        {
            levels.errors = select(|entry| matches!(entry.1, Class::Usual | Class::Optional));
        }
        for switch in switches {
            if let Some(name) = switch.strip_prefix("error=") {
                levels.refuse(name);
            } else if let Some(name) = switch.strip_prefix("no-error=") {
                levels.errors &= !named(name);
            } else if let Some(name) = switch.strip_prefix("no-") {
                levels.ignore(name);
            } else {
                levels.on |= named(switch);
            }
        }
        levels
    }

    pub fn ignore(&mut self, name: &str) {
        self.on &= !named(name);
    }

    /// Makes it a warning, even under `-Werror`.
    pub fn warn(&mut self, name: &str) {
        self.on |= named(name);
        self.errors &= !named(name);
    }

    pub fn refuse(&mut self, name: &str) {
        self.on |= named(name);
        self.errors |= named(name);
    }

    pub fn is_on(self, warning: Warning) -> bool {
        warning.is_in(self.on)
    }

    pub fn is_error(self, warning: Warning) -> bool {
        warning.is_in(self.errors)
    }
}
