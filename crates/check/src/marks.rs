//! The calls by which the OpenCL C front end tells of what the IR would hide.

use crate::instrument::{BUILT_IN_PREFIX, source_name};
use cruller_ir::{Module, Op};

/// A variable with this before a function's name stands for the value that the function did not return.
pub const MISSING_RESULT: &str = "return ";

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// (address): a private variable comes into being, without a value.
    Begin,
    /// (address): its block ends.
    End,
    /// (whether the index of a vector's component is in range)
    Component,
    Unreachable,
}

impl Mark {
    pub fn of(module: &Module, op: Op) -> Option<Mark> {
        let Op::Call(callee) = op else { return None };
        let callee = Some(&module.functions[callee])
            .filter(|callee| callee.name.starts_with(BUILT_IN_PREFIX))?;
        Some(match source_name(callee) {
            "__check_begin" => Mark::Begin,
            "__check_end" => Mark::End,
            "__check_component" => Mark::Component,
            "__check_unreachable" => Mark::Unreachable,
            _ => return None,
        })
    }
}
