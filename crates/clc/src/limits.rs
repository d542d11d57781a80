//! The limits on a translation unit. Past one, the build fails at once and names it.

/// Bytes of source, counting a file each time that it is included.
pub const SOURCE_BYTES: usize = 256 << 20;
/// Files included within one another.
pub const INCLUDE_DEPTH: usize = 200;
/// Tokens that are read, or made by expanding macros. Text made by `#` and `##` counts one
/// token per byte.
pub const TOKENS: usize = 1 << 24;
/// Brackets, statements, declarators and macro calls within one another.
pub const NESTING: u32 = 1024;
/// Operators on the longest path through an expression, such as the terms of a sum.
pub const EXPRESSION_DEPTH: u16 = 10_000;
/// Pointers, arrays and structs within one another in a type.
pub const TYPE_DEPTH: u8 = 200;
/// Bytes in one type.
pub const TYPE_BYTES: u64 = 1 << 40;
/// Bytes in the initial values of all static variables, without their trailing zeros.
pub const INITIALISER_BYTES: u64 = 256 << 20;
/// Values in all the ranges such as `case 1 ... 9`, and the copies that ranges make in initialisers.
pub const RANGE_VALUES: u64 = 1 << 20;
/// Instructions of IR.
pub const INSTRUCTIONS: usize = 1 << 23;
/// Errors after which the compiler gives up, and warnings after which it reports no more.
pub const MESSAGES: usize = 20;
