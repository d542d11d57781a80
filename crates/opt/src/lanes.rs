//! Code that treats the lanes of a vector one by one, for the vectoriser and the legaliser.

use cruller_ir::*;

/// The lanes that run an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Active {
    pub width: u16,
    /// `None` for all of them.
    pub mask: Option<Value>,
    pub occupancy: Occupancy,
}

/// How code for one lane is repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    /// In a loop over the active lanes.
    Loop,
    /// Written out for each lane when all are active, and otherwise in a loop.
    UnrolledIfFull,
}

/// What runs for one lane: it gets that lane's inputs, and gives its results.
pub type LaneBody<'a> = &'a dyn Fn(&mut Builder, &[Value]) -> Values;

impl Active {
    pub fn all(width: u16) -> Active {
        Active { width, mask: None, occupancy: Occupancy::Occupied }
    }

    /// The mask as a value.
    pub fn value(self, b: &mut Builder) -> Value {
        self.mask.unwrap_or_else(|| b.constant(Type::BOOL.with_lanes(self.width), 1))
    }

    /// Emits code that must not run without an active lane, and that gives a value of type `ty`.
    pub fn if_any(
        self,
        b: &mut Builder,
        ty: Type,
        emit: impl FnOnce(&mut Builder) -> Value,
    ) -> Value {
        let Some(mask) = self.mask.filter(|_| self.occupancy == Occupancy::Unknown) else {
            return emit(b);
        };
        let [body, join] = [(); 2].map(|()| b.func.add_block());
        let any = b.any(mask);
        let nothing = (ty != Type::VOID).then(|| b.constant(ty, 0));
        b.exit(Exit::Branch(any, [Edge::new(body, &[]), Edge::new(join, nothing.as_slice())]));
        b.block = body;
        let result = emit(b);
        b.jump(join, nothing.map(|_| result).as_slice());
        b.block = join;
        nothing.map_or(result, |_| b.func.add_param(join, ty))
    }

    /// The same for code that gives nothing.
    pub fn when_any(self, b: &mut Builder, emit: impl FnOnce(&mut Builder)) {
        self.if_any(b, Type::VOID, |b| {
            emit(b);
            b.constant(Type::VOID, 0)
        });
    }

    /// The last active lane of a vector. Needs: there is one.
    pub fn last(self, b: &mut Builder, vector: Value) -> Value {
        let mask = self.value(b);
        let bits = b.mask_bits(mask);
        let above = b.unary(UnaryOp::Clz, bits);
        let above = b.resize(above, Type::I32, false);
        let lane = b.binary_const(BinaryOp::Xor, above, 63);
        b.extract(vector, lane)
    }

    /// Gives the inactive lanes the value of an active one. Needs: there is one.
    pub fn fill(self, b: &mut Builder, vector: Value) -> Value {
        let Some(mask) = self.mask else { return vector };
        let filler = self.last(b, vector);
        let filler = b.splat(filler, self.width);
        b.select(mask, vector, filler)
    }

    /// Runs `body` for each active lane in order, on that lane of each vector in `inputs` and on
    /// the scalars there. Gives vectors of its results, which have these types.
    pub fn each(
        self,
        b: &mut Builder,
        inputs: &[Value],
        results: &[Type],
        repeat: Repeat,
        body: LaneBody,
    ) -> Values {
        let outputs: Values = results.iter().map(|&ty| self.buffer(b, ty)).collect();
        let run = |b: &mut Builder, lane: Value, values: &[Value]| {
            for (&output, result) in outputs.iter().zip(body(b, values)) {
                let address = b.ptr_add(output, lane, b.ty(result).size());
                b.store(address, result, Mem::SCRATCH);
            }
        };
        match (repeat, self.mask) {
            (Repeat::Loop, _) => self.loop_over_lanes(b, inputs, &run),
            (Repeat::UnrolledIfFull, None) => self.unroll(b, inputs, &run),
            (Repeat::UnrolledIfFull, Some(mask)) => {
                let is_full = b.all(mask);
                b.either(is_full, |b, is_full| {
                    match is_full {
                        true => self.unroll(b, inputs, &run),
                        false => self.loop_over_lanes(b, inputs, &run),
                    }
                    None
                });
            }
        }
        let gather = |(&output, ty): (&Value, &Type)| {
            b.load(ty.with_lanes(self.width), output, Mem::SCRATCH)
        };
        outputs.iter().zip(results).map(gather).collect()
    }

    fn buffer(self, b: &mut Builder, ty: Type) -> Value {
        b.slot("", ty.size() * u64::from(self.width), 64)
    }

    fn unroll(
        self,
        b: &mut Builder,
        inputs: &[Value],
        run: &dyn Fn(&mut Builder, Value, &[Value]),
    ) {
        let split = |&input: &Value| match b.ty(input).is_vector() {
            true => b.lanes(input),
            false => vec![input; self.width.into()],
        };
        let split: Vec<_> = inputs.iter().map(split).collect();
        for lane in 0..usize::from(self.width) {
            let values: Values = split.iter().map(|lanes| lanes[lane]).collect();
            let lane = b.constant(Type::I64, lane as u64);
            run(b, lane, &values);
        }
    }

    /// The inputs go through memory, and each iteration takes the lowest bit that is left of the mask.
    fn loop_over_lanes(
        self,
        b: &mut Builder,
        inputs: &[Value],
        run: &dyn Fn(&mut Builder, Value, &[Value]),
    ) {
        let spill = |&input: &Value| {
            let ty = b.ty(input);
            let buffer = ty.is_vector().then(|| self.buffer(b, ty));
            buffer.inspect(|&buffer| b.store(buffer, input, Mem::SCRATCH))
        };
        let buffers: Vec<_> = inputs.iter().map(spill).collect();
        let mask = self.value(b);
        let bits = b.mask_bits(mask);
        let [header, body, done] = [(); 3].map(|()| b.func.add_block());
        b.jump(header, &[bits]);
        b.block = header;
        let left = b.func.add_param(header, Type::I64);
        let more = b.compare_const(CompareOp::Ne, left, 0);
        b.branch(more, body, done);
        b.block = body;
        let lane = b.unary(UnaryOp::Ctz, left);
        let values = inputs.iter().zip(buffers).map(|(&input, buffer)| {
            let Some(buffer) = buffer else { return input };
            let ty = b.ty(input).lane();
            let address = b.ptr_add(buffer, lane, ty.size());
            b.load(ty, address, Mem::SCRATCH)
        });
        let values: Values = values.collect();
        run(b, lane, &values);
        let below = b.binary_const(BinaryOp::Sub, left, 1);
        let rest = b.binary(BinaryOp::And, left, below);
        b.jump(header, &[rest]);
        b.block = done;
    }
}

/// The addresses of a row of lanes: `base + indices * scale`.
#[derive(Clone, Copy, Debug)]
pub struct Addresses {
    /// Without one, the indices are whole addresses. An offset from null would reach no object.
    pub base: Option<Value>,
    /// A vector of `I32`, which are signed, or of `I64`.
    pub indices: Value,
    pub scale: u64,
}

impl Addresses {
    /// Those of consecutive elements.
    pub fn consecutive(b: &mut Builder, start: Value, ty: Type) -> Addresses {
        let indices = b.steps(Type::I32.with_lanes(ty.lanes), 1);
        Addresses { base: Some(start), indices, scale: ty.size() }
    }

    /// Those of a vector of pointers that have nothing in common.
    pub fn unrelated(b: &mut Builder, pointers: Value) -> Addresses {
        let indices = b.reinterpret(pointers, Type::I64.with_lanes(b.ty(pointers).lanes));
        Addresses { base: None, indices, scale: 1 }
    }

    /// The address at one index, or those at a vector of indices.
    pub fn at(self, b: &mut Builder, index: Value) -> Value {
        let lanes = b.ty(index).lanes;
        let Some(base) = self.base else {
            return b.reinterpret(index, Type::PTR.with_lanes(lanes));
        };
        let base = if lanes > 1 { b.splat(base, lanes) } else { base };
        let index = b.resize(index, Type::I64.with_lanes(lanes), true);
        b.ptr_add(base, index, self.scale)
    }

    /// The address of each lane. Needs: some lane is active, and the inactive ones get its address.
    pub fn each(self, b: &mut Builder, active: Active) -> Vec<Value> {
        let indices = active.fill(b, self.indices);
        b.lanes(indices).into_iter().map(|index| self.at(b, index)).collect()
    }
}

/// The narrower integer that an index extends, and whether it does so with its sign, if extending that
/// to 32 bits and then with its sign gives the same.
pub fn narrow_index(func: &Function, index: Value) -> Option<(Value, bool)> {
    match (func.op(index), func.args(index)) {
        (Op::Cast(CastOp::SExt | CastOp::Index), &[narrow]) => Some((narrow, true)),
        (Op::Cast(CastOp::ZExt), &[narrow]) if func.ty(narrow).bits() < 32 => Some((narrow, false)),
        _ => None,
    }
}
