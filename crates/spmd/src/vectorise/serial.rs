//! What runs one lane at a time: atomics, calls and some scatters.

use super::{Active, Vectoriser};
use crate::report::Note;
use cruller_ir::*;

const MEM: Mem = Mem { space: Space::Private, align: 1, volatile: false };

/// The operation that an atomic applies, if its order does not matter, and its identity.
pub fn combiner(op: AtomicOp, ty: Type) -> Option<(BinaryOp, u64)> {
    Some(match op {
        AtomicOp::Add => (BinaryOp::Add, 0),
        AtomicOp::And => (BinaryOp::And, u64::MAX),
        AtomicOp::Or => (BinaryOp::Or, 0),
        AtomicOp::Xor => (BinaryOp::Xor, 0),
        AtomicOp::SMin => (BinaryOp::SMin, ty.mask() >> 1),
        AtomicOp::SMax => (BinaryOp::SMax, !(ty.mask() >> 1)),
        AtomicOp::UMin => (BinaryOp::UMin, u64::MAX),
        AtomicOp::UMax => (BinaryOp::UMax, 0),
        _ => return None,
    })
}

impl Vectoriser<'_> {
    fn buffer(&mut self, ty: Type) -> Value {
        self.b.slot("", ty.size() * u64::from(self.width), 64)
    }

    /// Every lane of a vector.
    pub(super) fn lanes_of(&mut self, vector: Value) -> Vec<Value> {
        (0..self.width).map(|lane| self.lane(vector, lane)).collect()
    }

    /// Runs `body` for each active lane in order, on that lane of each vector in `inputs` and on
    /// the scalars there. Gives vectors of its results. A `short` body is repeated rather than
    /// put in a loop when all lanes are active.
    pub(super) fn each_lane(
        &mut self,
        inputs: &[Value],
        results: &[Type],
        active: Active,
        short: bool,
        body: impl Fn(&mut Builder, &[Value]) -> Values,
    ) -> Values {
        let outputs: Values = results.iter().map(|&ty| self.buffer(ty)).collect();
        let run = |b: &mut Builder, lane: Value, values: &[Value]| {
            for (&output, result) in outputs.iter().zip(body(b, values)) {
                let address = b.ptr_add(output, lane, b.ty(result).size());
                b.store(address, result, MEM);
            }
        };
        let lanes = self.or_all(active.lanes);
        let full = if short { self.all(lanes) } else { self.b.constant(Type::BOOL, 0) };
        self.either(full, |this, full| {
            if full && short {
                let split: Vec<_> = inputs
                    .iter()
                    .map(|&input| {
                        if this.b.ty(input).is_vector() {
                            this.lanes_of(input)
                        } else {
                            vec![input]
                        }
                    })
                    .collect();
                for lane in 0..this.width.into() {
                    let values: Values = split.iter().map(|lanes| super::at(lanes, lane)).collect();
                    let lane = this.b.constant(Type::I64, lane as u64);
                    run(this.b, lane, &values);
                }
            } else if !full {
                this.loop_over_lanes(inputs, lanes, &run);
            }
            None
        });
        outputs
            .iter()
            .zip(results)
            .map(|(&output, &ty)| self.b.load(self.wide(ty), output, MEM))
            .collect()
    }

    fn loop_over_lanes(
        &mut self,
        inputs: &[Value],
        lanes: Value,
        run: &dyn Fn(&mut Builder, Value, &[Value]),
    ) {
        let spill = |&input: &Value| {
            let ty = self.b.ty(input);
            ty.is_vector()
                .then(|| self.buffer(ty))
                .inspect(|&buffer| self.b.store(buffer, input, MEM))
        };
        let buffers: Vec<_> = inputs.iter().map(spill).collect();
        let bits = self.bits(lanes);
        let b = &mut *self.b;
        let [header, body, done] = [(); 3].map(|()| b.func.add_block());
        b.jump(header, &[bits]);
        b.block = header;
        let left = b.func.add_param(header, Type::I64);
        let more = b.compare_const(CompareOp::Ne, left, 0);
        b.branch(more, body, done);
        b.block = body;
        let lane = b.unary(UnaryOp::Ctz, left);
        let values = inputs.iter().zip(buffers).map(|(&input, buffer)| {
            let (Some(buffer), ty) = (buffer, b.ty(input).lane()) else { return input };
            let address = b.ptr_add(buffer, lane, ty.size());
            b.load(ty, address, MEM)
        });
        let values: Values = values.collect();
        run(b, lane, &values);
        let below = b.binary_const(BinaryOp::Sub, left, 1);
        let rest = b.binary(BinaryOp::And, left, below);
        b.jump(header, &[rest]);
        b.block = done;
    }

    /// A scalar if the lanes agree, and otherwise a vector.
    fn narrowest(&mut self, value: Value, row: usize) -> Value {
        if self.shapes.of(value).is_scalar() {
            self.first(value, row)
        } else {
            self.vector(value, row)
        }
    }

    pub(super) fn atomic(
        &mut self,
        inst: Value,
        op: AtomicOp,
        space: Space,
        row: usize,
        active: Active,
    ) -> Option<Value> {
        let Inst { ty, ref args, .. } = self.src.values[inst];
        if let (Some(0), Some((combine, identity))) =
            (self.shapes.of(args[0]).step(), combiner(op, ty))
        {
            self.note(Note::CombinedAtomic);
            let (address, operands) = (self.first(args[0], row), self.vector(args[1], row));
            return self.if_live(active, self.wide(ty), |this| {
                let (lanes, identity) =
                    (this.or_all(active.lanes), this.b.constant(this.wide(ty), identity));
                let mut through = this.b.select(lanes, operands, identity);
                for distance in (0..this.width.ilog2()).map(|power| 1 << power) {
                    let earlier = this.shifted(through, identity, distance);
                    through = this.b.binary(combine, through, earlier);
                }
                let total = this.lane(through, this.width - 1);
                let old = this.b.inst(Op::Atomic(op, space), ty, &[address, total]);
                let (old, before) = (this.splat(old), this.shifted(through, identity, 1));
                Some(this.b.binary(combine, old, before))
            });
        }
        self.note(Note::SerialAtomic);
        let addresses = self.addresses(args[0], row);
        let inputs: Values = [addresses.indices]
            .into_iter()
            .chain(args[1..].iter().map(|&arg| self.narrowest(arg, row)))
            .collect();
        let used = self.used[inst];
        let results = self.each_lane(
            &inputs,
            &[ty][..used.into()],
            active,
            space == Space::Local,
            |b, lane| {
                let mut args = Values::from_slice(lane);
                args[0] = addresses.at(b, lane[0]);
                Values::from_slice(&[b.inst(Op::Atomic(op, space), ty, &args)])
            },
        );
        results.first().copied()
    }

    /// Moves the lanes up by `distance`, with `filler` below them.
    fn shifted(&mut self, vector: Value, filler: Value, distance: u64) -> Value {
        let width = u64::from(self.width);
        self.permute(filler, vector, (0..width).map(|lane| width + lane - distance))
    }

    pub(super) fn call(
        &mut self,
        inst: Value,
        callee: FuncId,
        row: usize,
        active: Active,
    ) -> Option<Value> {
        let types = &self.source.module.functions[callee].results;
        let args: Values =
            self.src.args(inst).iter().map(|&arg| self.narrowest(arg, row)).collect();
        let results = if self.shapes.of(inst).is_scalar() {
            // A pure function may still load, so it runs only for an active lane.
            let outputs: Values = types.iter().map(|&ty| self.buffer(ty)).collect();
            self.if_live(active, Type::VOID, |this| {
                let results = this.b.call(callee, &args, types);
                outputs
                    .iter()
                    .zip(results)
                    .for_each(|(&output, result)| this.b.store(output, result, MEM));
                None
            });
            outputs.iter().zip(types).map(|(&output, &ty)| self.b.load(ty, output, MEM)).collect()
        } else {
            if self.source.module.functions[callee].inline != Inline::Cold {
                self.note(Note::SerialCall);
            }
            self.each_lane(&args, types, active, false, |b, lane| b.call(callee, lane, types))
        };
        for &(value, index) in self.results.get(&inst).into_iter().flatten() {
            let forms = self.forms_of(results[usize::from(index)]);
            self.forms[value].push(forms);
        }
        None
    }
}
