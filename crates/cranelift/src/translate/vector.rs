//! The operations on vectors that are not those on scalars over again.

use super::{REGISTER_BYTES, Translator, machine_type};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use cruller_ir::*;

const BYTES: Type = Type::I8.with_lanes(REGISTER_BYTES as u16);

/// The scalar that a vector of fewer bytes than a register is moved as.
fn carrier(ty: Type) -> Option<Type> {
    match ty.size() * u64::from(ty.lanes) {
        REGISTER_BYTES => None,
        8 => Some(Type::F64),
        4 => Some(Type::F32),
        bytes => Some(Type::int_of_size(bytes)),
    }
}

impl Translator<'_> {
    pub(super) fn constant_vector(
        &mut self,
        ty: Type,
        lanes: impl Iterator<Item = u64>,
    ) -> clif::Value {
        let bytes = lanes.flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.size() as usize));
        let bytes: Vec<_> = bytes.take(REGISTER_BYTES as usize).collect();
        let constant = self.b.func.dfg.constants.insert(bytes.into());
        self.b.ins().vconst(machine_type(ty), constant)
    }

    /// The lanes of a `Build`, if all are constants.
    pub(super) fn constant_lanes(&self, build: Value) -> Option<Vec<u64>> {
        self.func.args(build).iter().map(|&lane| self.func.as_const(lane)).collect()
    }

    /// Translates an instruction if it is one of those, and gives its result if it has one.
    pub(super) fn vector_inst(
        &mut self,
        inst: Value,
        flags: MemFlagsData,
    ) -> Option<Option<clif::Value>> {
        let Inst { op, ty, ref args, .. } = self.func.values[inst];
        let from = self.func.ty(*args.first()?);
        Some(Some(match op {
            Op::Load(_) if ty.is_vector() => self.load_vector(ty, args[0], flags),
            Op::Store(_) if self.func.ty(args[1]).is_vector() => {
                self.store_vector(args[0], args[1], flags);
                return Some(None);
            }
            Op::Binary(op @ (BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr))
                if ty.is_vector() =>
            {
                let count = match self.func.as_const(args[1]) {
                    Some(count) => self.int(Type::I32, count),
                    None => self.value(self.func.args(args[1])[0]),
                };
                let shifted = self.value(args[0]);
                self.binary(op, shifted, count)
            }
            Op::Cast(op) if ty.is_vector() => {
                let vector = self.value(args[0]);
                self.cast_vector(op, from, ty, vector)
            }
            Op::Splat => {
                let scalar = self.value(args[0]);
                self.b.ins().splat(machine_type(ty), scalar)
            }
            Op::Build if self.constant_lanes(inst).is_some() => return Some(None),
            Op::Build => {
                let lanes = self.values_of(args);
                let first = self.in_first_lane(ty, lanes[0]);
                (1..)
                    .zip(&lanes[1..])
                    .fold(first, |vector, (at, &lane)| self.b.ins().insertlane(vector, lane, at))
            }
            Op::Extract => {
                let vector = self.value(args[0]);
                let lane =
                    self.func.as_const(args[1]).expect("other lanes are picked through memory");
                self.b.ins().extractlane(vector, lane as u8)
            }
            Op::Permute => self.permute(from, args),
            Op::MaskBits => {
                let mask = self.value(args[0]);
                let bits = self.b.ins().vhigh_bits(types::I64, mask);
                let own = self.int(ty, (1 << from.lanes) - 1);
                if carrier(from).is_some() { self.b.ins().band(bits, own) } else { bits }
            }
            Op::Blend => {
                let x = self.values_of(args);
                let mask = self.bitcast(ty, x[0]);
                self.b.ins().bitselect(mask, x[1], x[2])
            }
            _ => return None,
        }))
    }

    fn load_vector(&mut self, ty: Type, address: Value, flags: MemFlagsData) -> clif::Value {
        let address = self.value(address);
        let Some(carrier) = carrier(ty) else {
            return self.b.ins().load(machine_type(ty), flags, address, 0);
        };
        let scalar = self.b.ins().load(machine_type(carrier), flags, address, 0);
        self.in_first_lane(ty, scalar)
    }

    /// A vector of type `ty` that begins with the bytes of a scalar.
    fn in_first_lane(&mut self, ty: Type, mut scalar: clif::Value) -> clif::Value {
        if self.b.func.dfg.value_type(scalar).bits() < 32 {
            scalar = self.b.ins().uextend(types::I32, scalar);
        }
        let lane = self.b.func.dfg.value_type(scalar);
        let whole = lane.by(REGISTER_BYTES as u32 / lane.bytes()).expect("that is a power of two");
        let vector = self.b.ins().scalar_to_vector(whole, scalar);
        self.bitcast(ty, vector)
    }

    fn store_vector(&mut self, address: Value, vector: Value, flags: MemFlagsData) {
        let address = self.value(address);
        let mut stored = self.value(vector);
        if let Some(carrier) = carrier(self.func.ty(vector)) {
            let carriers = self.bitcast(carrier.with_lanes(2), stored);
            stored = self.b.ins().extractlane(carriers, 0);
        }
        self.b.ins().store(flags, stored, address, 0);
    }

    /// Lanes of type `ty` from two registers, whose lanes are numbered on from one to the other.
    fn shuffle(
        &mut self,
        ty: Type,
        sources: [clif::Value; 2],
        picks: impl Iterator<Item = u64>,
    ) -> clif::Value {
        let bytes =
            picks.flat_map(|lane| (0..ty.size()).map(move |byte| (lane * ty.size() + byte) as u8));
        let bytes: Vec<_> = bytes.take(REGISTER_BYTES as usize).collect();
        let picks = self.b.func.dfg.immediates.push(bytes.into());
        let first = self.bitcast(BYTES, sources[0]);
        let second = if sources[1] == sources[0] { first } else { self.bitcast(BYTES, sources[1]) };
        let shuffled = self.b.ins().shuffle(first, second, picks);
        self.bitcast(ty, shuffled)
    }

    fn permute(&mut self, from: Type, args: &[Value]) -> clif::Value {
        let sources = [self.value(args[0]), self.value(args[1])];
        let lanes = u64::from(from.lanes);
        let second = if args[0] == args[1] { 0 } else { REGISTER_BYTES / from.size() };
        let picks = args[2..].iter().filter_map(|&pick| self.func.as_const(pick));
        let picks: Vec<_> = picks.map(|pick| pick % lanes + pick / lanes * second).collect();
        if picks.iter().copied().eq(0..picks.len() as u64) {
            return sources[0];
        }
        // Repeating the picks in the lanes that mean nothing keeps the pattern one that has an instruction.
        self.shuffle(from, sources, picks.into_iter().cycle())
    }

    fn cast_vector(&mut self, op: CastOp, from: Type, to: Type, a: clif::Value) -> clif::Value {
        let target = machine_type(to);
        match op {
            CastOp::Bitcast => self.bitcast(to, a),
            CastOp::Trunc => self.shuffle(
                to,
                [a, a],
                (0..to.lanes.into()).map(|lane: u64| lane * from.size() / to.size()).cycle(),
            ),
            CastOp::ZExt | CastOp::SExt | CastOp::Index => (0..(to.size() / from.size()).ilog2())
                .fold(a, |a, _| self.widen(a, op != CastOp::ZExt)),
            CastOp::FConvert if to.bits() == 64 => self.b.ins().fvpromote_low(a),
            CastOp::FConvert => self.b.ins().fvdemote(a),
            CastOp::SToF | CastOp::UToF => {
                let signed = op == CastOp::SToF;
                let a = if to.bits() == 64 { self.widen(a, signed) } else { a };
                let ins = self.b.ins();
                if signed { ins.fcvt_from_sint(target, a) } else { ins.fcvt_from_uint(target, a) }
            }
            // Doubles convert only as this pair of instructions.
            CastOp::FToS if from.bits() == 64 => {
                let long = self.b.ins().fcvt_to_sint_sat(types::I64X2, a);
                let zero = self.int(Type::I64.with_lanes(2), 0);
                self.b.ins().snarrow(long, zero)
            }
            CastOp::FToU if from.bits() == 64 => {
                let long = self.b.ins().fcvt_to_uint_sat(types::I64X2, a);
                let zero = self.int(Type::I64.with_lanes(2), 0);
                self.b.ins().uunarrow(long, zero)
            }
            CastOp::FToS | CastOp::FToU | CastOp::HalfToFloat | CastOp::FloatToHalf => {
                self.cast(op, from, to, a)
            }
        }
    }

    /// The low half of the lanes, each twice as wide.
    fn widen(&mut self, a: clif::Value, signed: bool) -> clif::Value {
        if signed { self.b.ins().swiden_low(a) } else { self.b.ins().uwiden_low(a) }
    }
}
