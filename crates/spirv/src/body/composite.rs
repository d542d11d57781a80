//! Instructions that only move the scalars of values about.

use super::{Body, WRONG_TYPE, components, is_integer};
use crate::binary::Inst;
use crate::types::Ty;
use crate::{OrFail, Result, require};
use cruller_front::Num;
use cruller_ir::{CompareOp, Values};
use spirv::Op;
use std::ops::Range;

/// The scalars of the element that these indices lead to.
fn leaves_at(mut ty: &Ty, indices: &[u32]) -> Result<Range<usize>> {
    let mut start = 0;
    for &index in indices {
        let element = ty.element(index.into())?;
        ty = element.ty;
        start += element.leaves.start;
    }
    Ok(start..start + ty.leaves as usize)
}

impl Body<'_, '_> {
    pub(super) fn composite(&mut self, mut inst: Inst, ty: &Ty) -> Result<Option<Values>> {
        Ok(Some(match inst.op {
            Op::Undef => {
                ty.leaf_types().into_iter().map(|leaf| self.emit.constant(leaf, 0)).collect()
            }
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR => self.operand(&mut inst)?.parts,
            Op::CompositeConstruct | Op::SampledImage => {
                self.operands(&mut inst)?.into_iter().flat_map(|val| val.parts).collect()
            }
            Op::Image => self.operand(&mut inst)?.parts.into_iter().take(1).collect(),
            Op::CompositeExtract => {
                let beyond = self.beyond_next(inst);
                let whole = self.operand(&mut inst)?;
                match (beyond, inst.rest()) {
                    (Some(bits), &[index]) if index as usize >= whole.parts.len() => {
                        Values::from_slice(&[self
                            .emit
                            .constant(components(ty, is_integer)?.0.ir(), bits)])
                    }
                    (_, indices) => {
                        Values::from_slice(&whole.parts[leaves_at(&whole.ty, indices)?])
                    }
                }
            }
            Op::CompositeInsert => {
                let part = self.operand(&mut inst)?;
                let mut whole = self.operand_of(&mut inst, ty)?;
                let range = leaves_at(ty, inst.rest())?;
                require(range.len() == part.parts.len(), WRONG_TYPE)?;
                whole[range].copy_from_slice(&part.parts);
                whole
            }
            Op::VectorShuffle => self.shuffle(inst)?,
            Op::VectorExtractDynamic => {
                let beyond = self.beyond_next(inst);
                let vector = self.operand(&mut inst)?;
                let index = self.integer(&mut inst)?;
                let (num, lanes) = components(&vector.ty, |_| true)?;
                let mut picked = self.emit.pick(&vector.parts, index);
                if let Some(bits) = beyond.filter(|_| is_integer(num)) {
                    let is_within = self.emit.compare_const(CompareOp::ULt, index, lanes as u64);
                    let beyond = self.emit.constant(num.ir(), bits);
                    picked = self.emit.select(is_within, picked, beyond);
                }
                Values::from_slice(&[picked])
            }
            Op::VectorInsertDynamic => self.insert_dynamic(inst, ty)?,
            Op::Select => self.select(inst, ty)?,
            _ => return Ok(None),
        }))
    }

    fn shuffle(&mut self, mut inst: Inst) -> Result<Values> {
        let mut both = self.operand(&mut inst)?.parts;
        both.extend(self.operand(&mut inst)?.parts);
        let pick = |&index: &u32| {
            // The index of all ones means any value.
            let index = if index == u32::MAX { 0 } else { index as usize };
            both.get(index).copied().or_fail("an index is outside its vectors")
        };
        inst.rest().iter().map(pick).collect()
    }

    fn insert_dynamic(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let vector = self.operand_of(&mut inst, ty)?;
        let part = *self.operand(&mut inst)?.parts.first().or_fail(WRONG_TYPE)?;
        let index = self.integer(&mut inst)?;
        let choose = |(lane, old)| {
            let is_here = self.emit.compare_const(CompareOp::Eq, index, lane);
            self.emit.select(is_here, part, old)
        };
        Ok((0..).zip(vector).map(choose).collect())
    }

    fn select(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let condition = self.operand(&mut inst)?;
        let (_, lanes) = components(&condition.ty, |num| num == Num::Bool)?;
        require(lanes == 1 || lanes as u64 == ty.leaves, "its condition has the wrong length")?;
        let yes = self.operand_of(&mut inst, ty)?;
        let no = self.operand_of(&mut inst, ty)?;
        let triples = condition.parts.iter().cycle().zip(yes).zip(no);
        Ok(triples.map(|((&condition, yes), no)| self.emit.select(condition, yes, no)).collect())
    }
}
