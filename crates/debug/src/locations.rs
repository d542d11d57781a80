//! DWARF's expressions for the addresses of variables.
//!
//! On both architectures the frame pointer points to the caller's, and the return address follows that.

use crate::FrameVariable;
use gimli::constants::*;
use gimli::write::Expression;
use std::ops::Range;

const FRAME_POINTER: gimli::Register =
    if cfg!(target_arch = "aarch64") { gimli::AArch64::X29 } else { gimli::X86_64::RBP };

pub fn frame_pointer() -> Expression {
    let mut expression = Expression::new();
    expression.op_breg(FRAME_POINTER, 0);
    expression
}

/// The frame pointer of the innermost function that returns into `caller`.
pub fn frame_called_from(caller: Range<u64>) -> Expression {
    let mut walk = frame_pointer();
    let again = walk.next_index();
    walk.op(DW_OP_dup);
    walk.op_plus_uconst(8);
    walk.op_deref();
    walk.op(DW_OP_dup);
    walk.op_constu(caller.start);
    walk.op(DW_OP_gt);
    walk.op(DW_OP_swap);
    walk.op_constu(caller.end);
    walk.op(DW_OP_le);
    walk.op(DW_OP_and);
    let found = walk.op_bra();
    walk.op_deref();
    let up = walk.op_skip();
    walk.set_target(up, again);
    walk.set_target(found, walk.next_index());
    walk
}

/// Goes on from a frame pointer to a variable in that frame.
pub fn within(mut frame: Expression, own: &FrameVariable) -> Expression {
    frame.op_consts(own.offset);
    frame.op(DW_OP_plus);
    frame.op_consts(-(own.align as i64));
    frame.op(DW_OP_and);
    for &offset in &own.variable.path {
        frame.op_deref();
        frame.op_plus_uconst(offset);
    }
    frame
}
