//! Conversions and bit casts.

use super::call::Arg;
use super::{Body, components, is_integer};
use crate::binary::{Id, Inst};
use crate::types::Ty;
use crate::{Result, require};
use cruller_front::Num;
use cruller_ir::{Type, Values};
use spirv::{FPRoundingMode, Op};

/// What the name of a built-in function ends with for a rounding mode.
pub fn rounding_suffix(mode: FPRoundingMode) -> &'static str {
    match mode {
        FPRoundingMode::RTE => "_rte",
        FPRoundingMode::RTZ => "_rtz",
        FPRoundingMode::RTP => "_rtp",
        FPRoundingMode::RTN => "_rtn",
    }
}

/// The numbers on one side of a conversion.
#[derive(Clone, Copy)]
enum Side {
    Signed,
    Unsigned,
    Float,
}

impl Side {
    fn num(self, ty: &Ty) -> Result<Num> {
        match self {
            Side::Float => Ok(components(ty, Num::is_float)?.0),
            _ => Ok(Num::int(components(ty, is_integer)?.0.size(), matches!(self, Side::Signed))),
        }
    }
}

impl Body<'_, '_> {
    pub(super) fn conversion(&mut self, mut inst: Inst, ty: &Ty, id: Id) -> Result<Option<Values>> {
        use Side::*;
        let (from, to) = match inst.op {
            Op::ConvertFToU => (Float, Unsigned),
            Op::ConvertFToS => (Float, Signed),
            Op::ConvertSToF => (Signed, Float),
            Op::ConvertUToF => (Unsigned, Float),
            Op::UConvert => (Unsigned, Unsigned),
            Op::SConvert => (Signed, Signed),
            Op::FConvert => (Float, Float),
            Op::SatConvertSToU => (Signed, Unsigned),
            Op::SatConvertUToS => (Unsigned, Signed),
            Op::ConvertPtrToU | Op::ConvertUToPtr | Op::Bitcast => {
                return self.bit_cast(inst, ty).map(Some);
            }
            _ => return Ok(None),
        };
        let value = self.operand(&mut inst)?;
        let decorations = self.program.annotations.of(id);
        let from = from.num(&value.ty)?;
        let to = to.num(ty)?;
        let saturates = !to.is_float()
            && (decorations.saturated
                || matches!(inst.op, Op::SatConvertSToU | Op::SatConvertUToS));

        let saturation = if saturates { "_sat" } else { "" };
        let rounding = decorations.rounding.map_or("", rounding_suffix);
        self.convert(value.parts, from, (to, ty), &format!("{saturation}{rounding}")).map(Some)
    }

    /// A conversion that Clang has left as a call. `signed` is of an integer operand.
    pub(super) fn named_conversion(
        &mut self,
        inst: &mut Inst,
        signed: bool,
        (to, ty): (Num, &Ty),
        mode: &str,
    ) -> Result<Values> {
        let value = self.operand(inst)?;
        let integer = if signed { Side::Signed } else { Side::Unsigned };
        let from = Side::Float.num(&value.ty).or_else(|_| integer.num(&value.ty))?;
        self.convert(value.parts, from, (to, ty), mode)
    }

    fn convert(
        &mut self,
        parts: Values,
        from: Num,
        (to, ty): (Num, &Ty),
        mode: &str,
    ) -> Result<Values> {
        if mode.is_empty() {
            return Ok(parts.into_iter().map(|part| self.emit.convert(part, from, to)).collect());
        }
        let name = format!("convert_{}{mode}", to.name());
        self.builtin(&name, &[Arg::numbers(from, &parts)], self.shape(ty)?, from.is_signed())
    }

    fn bit_cast(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let value = self.operand(&mut inst)?;
        let bits = |ty: &Ty| match ty.space() {
            Some(_) => Ok((Type::PTR, 1)),
            // Clang makes its null event and its invalid reservation from numbers.
            None if matches!(
                ty.kind,
                crate::types::Kind::Handle(cruller_front::Base::Opaque(_))
            ) =>
            {
                Ok((Type::I64, 1))
            }
            None => components(ty, |num| num != Num::Bool).map(|(num, lanes)| (num.ir(), lanes)),
        };
        let from = bits(&value.ty)?;
        let (to, count) = bits(ty)?;
        require(
            inst.op != Op::Bitcast || value.ty.size == ty.size,
            "its operand and its result differ in size",
        )?;
        // Between a pointer and an integer of another size, this truncates or adds zeros.
        Ok(if from == (to, count) {
            value.parts
        } else {
            self.emit.regroup(&value.parts, to, count)
        })
    }
}
