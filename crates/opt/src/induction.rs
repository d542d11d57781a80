//! Induction variables, and the trip counts of the loops that test one against a bound.
//!
//! Needs: canonical loops.
//! Trap: integers wrap, so a count holds only as far as the variable is sure not to.

use crate::invariants::Invariants;
use crate::loops::exits;
use cruller_ir::BinaryOp::*;
use cruller_ir::cfg::Flow;
use cruller_ir::*;

/// The values that a canonical loop's header gets on entry, and from the latch.
pub fn passed_to_header(func: &Function, flow: &Flow, index: usize) -> Option<[Values; 2]> {
    let &[entry, latch] = &flow.cfg.preds[flow.loops.loops[index].header][..] else { return None };
    // Forwarding blocks stand between the loop and each.
    let origin = |mut block: Block, mut value: Value| {
        while let (Some(at), &[edge]) = (
            func.blocks[block].params.iter().position(|&param| param == value),
            &flow.cfg.preds[block][..],
        ) {
            (block, value) = (edge.0, func.edge(edge).args[at]);
        }
        value
    };
    let passed =
        |edge: EdgeId| func.edge(edge).args.iter().map(|&arg| origin(edge.0, arg)).collect();
    Some([passed(entry), passed(latch)])
}

/// What each iteration adds to a parameter of the header: `amount * scale`.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub amount: Value,
    pub scale: i64,
}

impl Step {
    /// The step of `param`, if `next` is that plus an invariant.
    pub fn of(func: &Function, invariants: &Invariants, param: Value, next: Value) -> Option<Step> {
        let (amount, scale) = match (func.op(next), func.args(next)) {
            (Op::Binary(Add), &[a, b] | &[b, a]) if a == param => (b, 1),
            (Op::Binary(Sub), &[a, b]) if a == param => (b, -1),
            (Op::PtrAdd(scale), &[a, b]) if a == param => (b, scale as i64),
            _ => return None,
        };
        invariants.contains(amount).then_some(Step { amount, scale })
    }

    fn constant(self, func: &Function) -> Option<i64> {
        func.as_signed(self.amount)?.checked_mul(self.scale)
    }

    /// The parameter `count` iterations after `start`. `count` is an `I64`.
    pub fn advance(self, b: &mut Builder, start: Value, count: Value) -> Value {
        let count = b.resize(count, b.ty(self.amount), false);
        let distance = b.binary(Mul, count, self.amount);
        match self.scale {
            _ if b.ty(start).is_ptr() => b.ptr_add(start, distance, self.scale as u64),
            1 => b.binary(Add, start, distance),
            _ => b.binary(Sub, start, distance),
        }
    }
}

/// A loop with one exit, where `extend(variable + offset)` is compared with an invariant bound.
#[derive(Clone, Copy, Debug)]
pub struct Counted {
    pub exit: EdgeId,
    /// The variable's place among the header's parameters.
    pub variable: usize,
    pub start: Value,
    pub step: i64,
    pub offset: Option<Step>,
    pub extension: Option<CastOp>,
    pub bound: Value,
    /// The loop goes on while this holds of the lower and the higher of the two.
    pub goes_on: CompareOp,
}

impl Counted {
    pub fn find(
        func: &Function,
        flow: &Flow,
        index: usize,
        invariants: &Invariants,
    ) -> Option<Counted> {
        use CompareOp::*;
        let &[exit @ (block, edge)] = &exits(func, flow, index)[..] else { return None };
        let header = flow.loops.loops[index].header;
        let [starts, nexts] = passed_to_header(func, flow, index)?;
        let latch = flow.cfg.preds[header][1].0;
        if flow.loops.of(block) != Some(index) || !flow.dominators.dominates(block, latch) {
            return None;
        }
        let condition = func.blocks[block].exit.operands()[0];
        let (Op::Compare(op), &[left, right]) = (func.op(condition), func.args(condition)) else {
            return None;
        };
        let (goes_on, low, high) = match (op, edge) {
            (SLt | SLe | ULt | ULe | Ne, 1) => (op, left, right),
            (SLt, _) => (SLe, right, left),
            (SLe, _) => (SLt, right, left),
            (ULt, _) => (ULe, right, left),
            (ULe, _) => (ULt, right, left),
            (Eq, 0) => (Ne, left, right),
            _ => return None,
        };
        let rises = invariants.contains(high);
        let (moving, bound) = if rises { (low, high) } else { (high, low) };
        let (extension, moving) = match func.op(moving) {
            Op::Cast(how @ (CastOp::SExt | CastOp::ZExt)) => (Some(how), func.args(moving)[0]),
            _ => (None, moving),
        };
        let mut params = func.blocks[header].params.iter().enumerate();
        let (variable, param, offset) = params.find_map(|(at, &param)| match param == moving {
            true => Some((at, param, None)),
            false => Some((at, param, Some(Step::of(func, invariants, param, moving)?))),
        })?;
        let step = Step::of(func, invariants, param, nexts[variable])?.constant(func)?;
        let approaches = step != 0 && (goes_on == Ne || (step > 0) == rises);
        let start = starts[variable];
        (approaches && invariants.contains(bound)).then_some(Counted {
            exit,
            variable,
            start,
            step,
            offset,
            extension,
            bound,
            goes_on,
        })
    }

    /// The same loop, with its invariants computed where `b` is.
    pub fn before_loop(self, b: &mut Builder, invariants: &mut Invariants) -> Counted {
        let offset =
            self.offset.map(|step| Step { amount: invariants.before_loop(b, step.amount), ..step });
        Counted { offset, bound: invariants.before_loop(b, self.bound), ..self }
    }

    /// How often the back edge is sure to be taken once the variable is `now`, as an unsigned `I64`.
    /// That is the exact count, unless the variable would wrap on the way to the bound.
    pub fn trips_from(&self, b: &mut Builder, now: Value) -> Value {
        let integer = |b: &mut Builder, value| {
            if b.ty(value).is_ptr() { b.reinterpret(value, Type::I64) } else { value }
        };
        let ordered = |moving, fixed| if self.step > 0 { (moving, fixed) } else { (fixed, moving) };
        let steps_within = |b: &mut Builder, (low, high), less: u64| {
            let span = b.binary(Sub, high, low);
            let span = b.resize(span, Type::I64, false);
            let span = b.binary_const(Sub, span, less);
            b.binary_const(UDiv, span, self.step.unsigned_abs())
        };
        let [zero, one] = [0, 1].map(|count| b.constant(Type::I64, count));
        let narrow = self.offset.map_or(now, |offset| offset.advance(b, now, one));
        let narrow = integer(b, narrow);
        let bound = integer(b, self.bound);
        let wide = self.extension.map_or(narrow, |how| b.cast(how, b.ty(bound), narrow));
        let (low, high) = ordered(wide, bound);
        let trips = if self.goes_on == CompareOp::Ne {
            steps_within(b, (low, high), 0)
        } else {
            let is_strict = matches!(self.goes_on, CompareOp::SLt | CompareOp::ULt);
            let further = steps_within(b, (low, high), is_strict.into());
            let all = b.binary(Add, further, one);
            let is_entered = b.compare(self.goes_on, low, high);
            b.select(is_entered, all, zero)
        };
        let Some(how) = self.extension else { return trips };
        let ty = b.ty(narrow);
        let highest = if how == CastOp::SExt { ty.mask() >> 1 } else { ty.mask() };
        let last = b.constant(ty, if self.step > 0 { highest } else { !highest });
        let further = steps_within(b, ordered(narrow, last), 0);
        let unwrapped = b.binary(Add, further, one);
        b.binary(UMin, trips, unwrapped)
    }

    /// About how often the loop runs, if its start and its bound differ by a constant. If only the higher of them
    /// is constant, it is taken to cover half of the way from 0.
    pub fn likely_trips(&self, func: &Function) -> Option<u64> {
        let [(from, start), (to, bound)] = [self.start, self.bound].map(|end| linear(func, end, 4));
        let offset = self.offset.map_or(Some(0), |offset| offset.constant(func))?;
        let span = match (from, to) {
            _ if from == to => bound.checked_sub(start)?.checked_sub(offset)?,
            (_, None) if self.step > 0 && bound > 0 => bound / 2,
            (None, _) if self.step < 0 && start > 0 => -start / 2,
            _ => return None,
        };
        let is_inclusive = matches!(self.goes_on, CompareOp::SLe | CompareOp::ULe);
        let span = span.checked_mul(self.step.signum())?.checked_add(is_inclusive.into())?;
        Some(span.max(0).unsigned_abs().div_ceil(self.step.unsigned_abs()))
    }
}

/// What each loop is, if it is counted.
pub fn counted_loops(func: &Function, flow: &Flow) -> Vec<Option<Counted>> {
    let counted = |(index, data): (usize, &cfg::Loop)| {
        Counted::find(func, flow, index, &Invariants::new(func, &data.blocks))
    };
    flow.loops.loops.iter().enumerate().map(counted).collect()
}

/// A value as at most one other times a factor, plus a constant, if nothing wraps.
fn linear(func: &Function, value: Value, depth: u32) -> (Option<(Value, i64)>, i64) {
    if let Some(constant) = func.as_signed(value) {
        return (None, constant);
    }
    let whole = (Some((value, 1)), 0);
    let (Op::Binary(op), &[x, y], 1..) = (func.op(value), func.args(value), depth) else {
        return whole;
    };
    let (term, constant) = linear(func, x, depth - 1);
    let factor = match (op, func.as_signed(y)) {
        (Add, Some(more)) => return (term, constant.wrapping_add(more)),
        (Mul, Some(factor)) => factor,
        (Shl, Some(count @ 0..32)) => 1 << count,
        _ => return whole,
    };
    (term.map(|(x, own)| (x, own.wrapping_mul(factor))), constant.wrapping_mul(factor))
}
