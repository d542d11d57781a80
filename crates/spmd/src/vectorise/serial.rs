//! Atomics and calls, which run one lane at a time unless they can be combined or vectorised.

use super::Vectoriser;
use crate::callees::Version;
use crate::calls;
use crate::item::Item;
use crate::report::Note;
use cruller_ir::*;
use cruller_opt::lanes::{Active, Repeat};

/// Moves the lanes up by `distance`, with `filler` below them.
fn shifted(b: &mut Builder, vector: Value, filler: Value, distance: u64) -> Value {
    let width = u64::from(b.ty(vector).lanes);
    b.permute(filler, vector, (0..width).map(|lane| width + lane - distance))
}

impl Vectoriser<'_> {
    /// A scalar if the lanes agree, and otherwise a vector.
    fn narrowest(&mut self, value: Value, row: usize) -> Value {
        if self.shape(value).is_scalar() { self.first(value, row) } else { self.vector(value, row) }
    }

    /// Gives the old values, if they are used.
    pub(super) fn atomic(
        &mut self,
        inst: Value,
        op: AtomicOp,
        space: Space,
        row: usize,
        active: Active,
    ) -> Option<Value> {
        let Inst { ty, ref args, .. } = self.input.func.values[inst];
        if let Some(combiner) = op.combiner(ty).filter(|_| self.shape(args[0]).is_scalar()) {
            return Some(self.combined_atomic(inst, combiner, row, active));
        }
        self.note(Note::SerialAtomic);
        let addresses = self.addresses(args[0], row);
        let operands = args[1..].iter().map(|&arg| self.narrowest(arg, row));
        let inputs: Values = std::iter::once(addresses.indices).chain(operands).collect();
        let result = self.known.is_used[inst].then_some(ty);
        // A local one becomes a plain update, which is short enough to write out.
        let repeat = if space == Space::Local { Repeat::UnrolledIfFull } else { Repeat::Loop };
        let results = active.each(self.b, &inputs, result.as_slice(), repeat, &|b, lane| {
            let mut args = Values::from_slice(lane);
            args[0] = addresses.at(b, lane[0]);
            Values::from_slice(&[b.inst(Op::Atomic(op, space), ty, &args)])
        });
        results.first().copied()
    }

    /// One atomic for all lanes. A prefix scan gives the total, and what each lane would have seen.
    fn combined_atomic(
        &mut self,
        inst: Value,
        (combine, identity): (BinaryOp, u64),
        row: usize,
        active: Active,
    ) -> Value {
        self.note(Note::CombinedAtomic);
        let Inst { op, ty, ref args, .. } = self.input.func.values[inst];
        let address = self.first(args[0], row);
        let operands = self.vector(args[1], row);
        let wide = self.wide(ty);
        active.if_any(self.b, wide, |b| {
            let mask = active.value(b);
            let identity = b.constant(wide, identity);
            let mut through = b.select(mask, operands, identity);
            for distance in (0..active.width.ilog2()).map(|power| 1 << power) {
                let earlier = shifted(b, through, identity, distance);
                through = b.binary(combine, through, earlier);
            }
            let total = b.lane(through, active.width - 1);
            let old = b.inst(op, ty, &[address, total]);
            let old = b.splat(old, active.width);
            let before = shifted(b, through, identity, 1);
            b.binary(combine, old, before)
        })
    }

    pub(super) fn call(&mut self, inst: Value, callee: FuncId, row: usize, active: Active) {
        let src = self.input.func;
        let Function { results: types, inline, .. } =
            &self.input.item.context.module.functions[callee];
        let Item { callees, vectorises_calls, .. } = *self.input.item;
        let narrowest = |this: &mut Self| -> Values {
            src.args(inst).iter().map(|&arg| this.narrowest(arg, row)).collect()
        };
        let results: Values = if self.shape(inst).is_scalar() {
            let args = narrowest(self);
            // A pure function may still load, so it runs only for an active lane.
            let outputs: Values =
                types.iter().map(|ty| self.b.slot("", ty.size(), ty.size())).collect();
            active.when_any(self.b, |b| {
                for (&output, result) in outputs.iter().zip(b.call(callee, &args, types)) {
                    b.store(output, result, Mem::SCRATCH);
                }
            });
            outputs
                .iter()
                .zip(types)
                .map(|(&output, &ty)| self.b.load(ty, output, Mem::SCRATCH))
                .collect()
        } else if vectorises_calls && callees.slots(src.op(inst)).is_some() {
            self.note(Note::VectorCall);
            let steps = src.args(inst).iter().map(|&arg| self.shape(arg).step()).collect();
            let (id, version) = callees.request(Version { callee, width: self.width(), steps });
            let pass = |(&arg, step): (&Value, Option<i64>)| match step {
                Some(_) => self.first(arg, row),
                None => self.vector(arg, row),
            };
            let args: Values = src.args(inst).iter().zip(version.steps).map(pass).collect();
            calls::emit_call(self.b, id, &args, types, active)
        } else {
            let args = narrowest(self);
            if *inline != Inline::Cold {
                self.note(Note::SerialCall);
            }
            active.each(self.b, &args, types, Repeat::Loop, &|b, lane| b.call(callee, lane, types))
        };
        for &(value, index) in self.known.results.get(&inst).into_iter().flatten() {
            let forms = self.forms_of(results[usize::from(index)]);
            self.forms[value].push(forms);
        }
    }
}
