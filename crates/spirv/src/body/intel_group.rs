//! The instructions of `SPV_INTEL_subgroups`, which are the functions of `cl_intel_subgroups`.

use super::call::Arg;
use super::{Body, components};
use crate::binary::Inst;
use crate::types::Ty;
use crate::{Result, fail};
use cruller_front::{Base, Num, Shape};
use cruller_ir::{Space, Values};
use spirv::Op;

/// The end of the name of the function for a block of these numbers, and the integers that it takes them as.
fn block_form(num: Num, lanes: usize) -> (String, Num) {
    let suffix = ["_uc", "_us", "_ui", "_ul"][num.size().ilog2() as usize];
    let width = if lanes == 1 { String::new() } else { lanes.to_string() };
    (format!("{suffix}{width}"), Num::int(num.size(), false))
}

impl Body<'_, '_> {
    pub(super) fn intel_group(&mut self, mut inst: Inst, ty: &Ty) -> Result<Option<Values>> {
        let form = match inst.op {
            Op::SubgroupShuffleINTEL => "",
            Op::SubgroupShuffleDownINTEL => "_down",
            Op::SubgroupShuffleUpINTEL => "_up",
            Op::SubgroupShuffleXorINTEL => "_xor",
            Op::SubgroupBlockReadINTEL | Op::SubgroupImageBlockReadINTEL => {
                return self.read_block(inst, ty).map(Some);
            }
            _ => return Ok(None),
        };
        self.forward(&format!("intel_sub_group_shuffle{form}"), &mut inst, ty, false).map(Some)
    }

    fn read_block(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let (num, lanes) = components(ty, |num| num != Num::Bool)?;
        let (form, bits) = block_form(num, lanes);
        let args = self.args(&mut inst)?;
        let parts =
            self.block_function(&format!("read{form}"), args, bits, Arg::shape(bits, lanes))?;
        Ok(parts.into_iter().map(|part| self.emit.reinterpret(part, num.ir())).collect())
    }

    pub(super) fn write_block(&mut self, mut inst: Inst) -> Result {
        let mut args = self.args(&mut inst)?;
        let Some(Arg { shape: Shape { base: Base::Num(num, _), pointer: None }, parts }) =
            args.pop()
        else {
            return fail("it does not write numbers");
        };
        let (form, bits) = block_form(num, parts.len());
        let parts: Values = parts.into_iter().map(|part| self.pack(part)).collect();
        let parts: Values =
            parts.into_iter().map(|part| self.emit.reinterpret(part, bits.ir())).collect();
        args.push(Arg::numbers(bits, &parts));
        self.block_function(&format!("write{form}"), args, bits, Shape::of(Base::Void)).map(drop)
    }

    /// The data decides what is in memory, whatever the pointer's type says.
    fn block_function(
        &mut self,
        form: &str,
        mut args: Vec<Arg>,
        bits: Num,
        result: Shape,
    ) -> Result<Values> {
        if let Some(Arg { shape, .. }) = args.first_mut()
            && shape.pointer.is_some_and(|pointer| pointer.space == Space::Global)
        {
            shape.base = Base::Num(bits, 1);
        }
        self.builtin(&format!("intel_sub_group_block_{form}"), &args, result, false)
    }
}
