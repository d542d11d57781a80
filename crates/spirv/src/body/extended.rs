//! The `OpenCL.std` instructions. Most have the names of OpenCL C's functions.

use super::Body;
use super::call::Arg;
use super::convert::rounding_suffix;
use crate::binary::Inst;
use crate::program::{InstructionSet, Program};
use crate::types::Ty;
use crate::{OrFail, Result, fail};
use cruller_front::{Base, Num, PrintfArg};
use cruller_ir::Values;
use spirv::{FPRoundingMode, OpenclStd100Op as Std};

impl Body<'_, '_> {
    pub(super) fn extended(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let set =
            self.program.sets.get(&inst.word()?).or_fail("its instruction set was not imported")?;
        if *set != InstructionSet::OpenClStd {
            if *set == InstructionSet::DebugInfo {
                self.emit.loc = self.program.place_after(inst).unwrap_or(self.emit.loc);
            }
            return Ok(Values::new());
        }
        let op = inst.choice(Std::from_u32)?;
        let spelled = format!("{op:?}");
        let name = match op {
            Std::printf => return self.printf(inst),
            Std::prefetch => return Ok(Values::new()),
            _ if spelled.starts_with("vload") || spelled.starts_with("vstore") => {
                return self.vector_transfer(&spelled, inst, ty);
            }
            Std::fclamp => "clamp",
            Std::fmax_common => "max",
            Std::fmin_common => "min",
            _ => spelled.strip_prefix("s_").or(spelled.strip_prefix("u_")).unwrap_or(&spelled),
        };
        self.forward(name, &mut inst, ty, !spelled.starts_with("u_"))
    }

    /// A load or store such as `vloadn` or `vstorea_halfn_r`.
    fn vector_transfer(&mut self, spelled: &str, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let is_store = spelled.starts_with("vstore");
        let count = if is_store { 3 } else { 2 };
        let args = (0..count).map(|_| self.next_arg(&mut inst));
        let mut args: Vec<Arg> = args.collect::<Result<_>>()?;
        let result = self.shape(ty)?;
        let Base::Num(num, lanes) = (if is_store { args[0].shape } else { result }).base else {
            return fail("it does not move numbers");
        };
        // The instruction decides what is in memory, whatever its pointer's type says.
        let last = args.len() - 1;
        args[last].shape.base =
            Base::Num(if spelled.contains("half") { Num::Half } else { num }, 1);
        let (stem, rounding) = match spelled.strip_suffix("_r") {
            Some(stem) => (stem, rounding_suffix(inst.choice(FPRoundingMode::from_u32)?)),
            None => (spelled, ""),
        };
        let width = if lanes == 1 { String::new() } else { lanes.to_string() };
        let name = format!("{}{width}{rounding}", stem.trim_end_matches('n'));
        self.builtin(&name, &args, result, false)
    }

    fn printf(&mut self, mut inst: Inst) -> Result<Values> {
        let format = self.pointer(&mut inst)?.address;
        let mut args = Vec::new();
        for val in self.operands(&mut inst)? {
            for &part in &val.parts {
                args.push(match val.ty.num() {
                    Some((num, _)) => PrintfArg::Number(num, self.pack(part)),
                    None => PrintfArg::String(part),
                });
            }
        }
        let Program { library, module, .. } = self.program;
        let signature = &library.overloads(PrintfArg::FUNCTION)[0];
        let callee = library.imports.get(module, PrintfArg::FUNCTION, signature);
        Ok(Values::from_slice(&[self.emit.printf(callee, format, &args)]))
    }
}
