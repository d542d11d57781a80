//! The loop over a range of groups.
//!
//! Groups are numbered with one dimension changing fastest, which is the launch's choice. The loop counts
//! like an odometer whose first digit is that dimension, so only its start needs divisions. Merged groups
//! are taken a run at a time, up to the end of the first digit:
//!
//! ```text
//! 4 by 3 groups, numbers 2..9       unmerged   (2,0) (3,0) (0,1) (1,1) (2,1) (3,1) (0,2)
//!                                   merged     (2..4,0)    (0..4,1)                (0..1,2)
//! ```

use super::params::{CONSTANT, Param};
use crate::abi::LaunchHeader;
use cruller_ir::BinaryOp::*;
use cruller_ir::*;

/// Some neighbouring groups.
#[derive(Clone, Copy)]
pub struct Run {
    /// The ids of the first.
    pub ids: [Value; 3],
    /// How many there are along the merged axis.
    pub length: Value,
}

/// Runs `body` for each group from [`Param::First`] to [`Param::End`], or for each run of them along
/// `merged_axis`. `counts` are the numbers of groups.
pub fn each_run(
    b: &mut Builder,
    counts: [Value; 3],
    merged_axis: Option<usize>,
    facts: &Facts,
    body: impl FnOnce(&mut Builder, Run),
) {
    let [zero, one] = [0, 1].map(|number| b.constant(Type::I64, number));
    let address =
        b.ptr_offset(Param::Launch.of(b), std::mem::offset_of!(LaunchHeader, fastest_axis) as i64);
    let fastest =
        if facts.work_dim == Some(1) { zero } else { b.load(Type::I64, address, CONSTANT) };
    let is_fastest = [0, 1, 2].map(|axis| b.compare_const(CompareOp::Eq, fastest, axis));
    // Between dimensions and digits, either way: the fastest changes places with the first.
    let swap = |b: &mut Builder, [x, y, z]: [Value; 3]| {
        let other = b.select(is_fastest[1], y, z);
        [
            b.select(is_fastest[0], x, other),
            b.select(is_fastest[1], x, y),
            b.select(is_fastest[2], x, z),
        ]
    };
    let bases = swap(b, counts);

    let first = Param::First.of(b);
    let rest = b.binary(UDiv, first, bases[0]);
    let start = [
        b.binary(URem, first, bases[0]),
        b.binary(URem, rest, bases[1]),
        b.binary(UDiv, rest, bases[1]),
    ];
    let total = b.binary(Sub, Param::End.of(b), first);
    let [header, done] = [(); 2].map(|()| b.func.add_block());
    b.jump(header, &[total, start[0], start[1], start[2]]);

    b.block = header;
    let [left, digits @ ..] = [(); 4].map(|()| b.func.add_param(header, Type::I64));
    let length = merged_axis.map_or(one, |axis| {
        let in_row = b.binary(Sub, bases[0], digits[0]);
        let in_row = b.select(is_fastest[axis], in_row, one);
        b.binary(UMin, left, in_row)
    });
    let ids = swap(b, digits);
    body(b, Run { ids, length });

    let mut next = vec![b.binary(Sub, left, length)];
    let mut carry = length;
    for (digit, base) in digits.into_iter().zip(bases) {
        let digit = b.binary(Add, digit, carry);
        let wraps = b.compare(CompareOp::Eq, digit, base);
        next.push(b.select(wraps, zero, digit));
        carry = b.resize(wraps, Type::I64, false);
    }
    let more = b.compare_const(CompareOp::Ne, next[0], 0);
    b.exit(Exit::Branch(more, [Edge::new(header, &next), Edge::new(done, &[])]));
    b.block = done;
}
