//! Instructions that only move the scalars of values about.

use super::{Body, components};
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
        (ty, start) = (element.ty, start + element.leaves.start);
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
                let whole = self.operand(&mut inst)?;
                Values::from_slice(&whole.parts[leaves_at(&whole.ty, inst.rest())?])
            }
            Op::CompositeInsert => {
                let (part, mut whole) = (self.operand(&mut inst)?, self.operand_of(&mut inst, ty)?);
                let range = leaves_at(ty, inst.rest())?;
                require(range.len() == part.parts.len(), "an operand has the wrong type")?;
                whole[range].copy_from_slice(&part.parts);
                whole
            }
            Op::VectorShuffle => {
                let mut both = self.operand(&mut inst)?.parts;
                both.extend(self.operand(&mut inst)?.parts);
                // The index of all ones means any value.
                let pick = |&index: &u32| {
                    both.get(if index == u32::MAX { 0 } else { index as usize }).copied()
                };
                inst.rest()
                    .iter()
                    .map(pick)
                    .collect::<Option<_>>()
                    .or_fail("an index is outside its vectors")?
            }
            Op::VectorExtractDynamic => {
                let (vector, index) = (self.operand(&mut inst)?, self.integer(&mut inst)?);
                components(&vector.ty, |_| true)?;
                Values::from_slice(&[self.emit.pick(&vector.parts, index)])
            }
            Op::VectorInsertDynamic => {
                let vector = self.operand_of(&mut inst, ty)?;
                let (part, index) = (self.operand(&mut inst)?.parts, self.integer(&mut inst)?);
                let part = *part.first().or_fail("an operand has the wrong type")?;
                let choose = |(lane, old)| {
                    let is_here = self.emit.compare_const(CompareOp::Eq, index, lane);
                    self.emit.select(is_here, part, old)
                };
                (0..).zip(vector).map(choose).collect()
            }
            Op::Select => {
                let condition = self.operand(&mut inst)?;
                let (_, lanes) = components(&condition.ty, |num| num == Num::Bool)?;
                require(
                    lanes == 1 || lanes as u64 == ty.leaves,
                    "its condition has the wrong length",
                )?;
                let (yes, no) = (self.operand_of(&mut inst, ty)?, self.operand_of(&mut inst, ty)?);
                let triples = condition.parts.iter().cycle().zip(yes).zip(no);
                triples
                    .map(|((&condition, yes), no)| self.emit.select(condition, yes, no))
                    .collect()
            }
            _ => return Ok(None),
        }))
    }
}
