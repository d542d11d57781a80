//! The built-in variables, which are the work-item functions of OpenCL C.

use super::call::Arg;
use super::{Body, Val, components, is_integer};
use crate::binary::{Id, Inst};
use crate::types::Ty;
use crate::{Result, fail};
use cruller_front::Num;
use cruller_ir::{Mem, Space, Values};
use spirv::BuiltIn;

impl Body<'_, '_> {
    /// A private copy of a built-in variable.
    pub(super) fn built_in_variable(&mut self, built_in: BuiltIn, pointer: Ty) -> Result<Val> {
        let ty = self.program.pointee(&pointer)?;
        let (num, lanes) = components(&ty, is_integer)?;
        let (name, has_dimension) = query_function(built_in)?;
        let mut parts = Values::new();
        if has_dimension {
            for dimension in 0..lanes {
                let dimension = self.number(Num::UInt, dimension as u64);
                parts.extend(self.builtin(name, &[dimension], Arg::shape(num, 1), false)?);
            }
        } else {
            parts = self.builtin(name, &[], Arg::shape(num, lanes), false)?;
        }
        let address = self.emit.slot("", ty.size, ty.align);
        self.store_val(address, Mem::new(Space::Private, ty.align), &Val { ty, parts });
        Ok(Val { ty: pointer, parts: Values::from_slice(&[address]) })
    }

    /// Notes `id` if `load` gives it a built-in vector. For `get_global_size(3)`, llvm-spirv 15 takes
    /// the fourth of three components, and OpenCL C says what that is.
    pub(super) fn note_built_in_copy(&mut self, load: Inst, id: Id) {
        use BuiltIn::*;
        let beyond = match load.operands.first().and_then(|from| self.program.built_ins.get(from)) {
            Some((GlobalSize | WorkgroupSize | EnqueuedWorkgroupSize | NumWorkgroups, _)) => 1,
            Some((GlobalInvocationId | LocalInvocationId | WorkgroupId | GlobalOffset, _)) => 0,
            _ => return,
        };
        self.beyond.insert(id, beyond);
    }

    /// What the next operand has past its last component, if it is a built-in vector.
    pub(super) fn beyond_next(&self, inst: Inst) -> Option<u64> {
        self.beyond.get(inst.operands.first()?).copied()
    }
}

/// The function that gives a built-in variable, and whether it takes a dimension.
fn query_function(built_in: BuiltIn) -> Result<(&'static str, bool)> {
    Ok(match built_in {
        BuiltIn::GlobalInvocationId => ("get_global_id", true),
        BuiltIn::LocalInvocationId => ("get_local_id", true),
        BuiltIn::WorkgroupId => ("get_group_id", true),
        BuiltIn::GlobalSize => ("get_global_size", true),
        BuiltIn::WorkgroupSize => ("get_local_size", true),
        BuiltIn::EnqueuedWorkgroupSize => ("get_enqueued_local_size", true),
        BuiltIn::NumWorkgroups => ("get_num_groups", true),
        BuiltIn::GlobalOffset => ("get_global_offset", true),
        BuiltIn::WorkDim => ("get_work_dim", false),
        BuiltIn::GlobalLinearId => ("get_global_linear_id", false),
        BuiltIn::LocalInvocationIndex => ("get_local_linear_id", false),
        BuiltIn::SubgroupSize => ("get_sub_group_size", false),
        BuiltIn::SubgroupMaxSize => ("get_max_sub_group_size", false),
        BuiltIn::NumSubgroups => ("get_num_sub_groups", false),
        BuiltIn::NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", false),
        BuiltIn::SubgroupId => ("get_sub_group_id", false),
        BuiltIn::SubgroupLocalInvocationId => ("get_sub_group_local_id", false),
        BuiltIn::SubgroupEqMask => ("get_sub_group_eq_mask", false),
        BuiltIn::SubgroupGeMask => ("get_sub_group_ge_mask", false),
        BuiltIn::SubgroupGtMask => ("get_sub_group_gt_mask", false),
        BuiltIn::SubgroupLeMask => ("get_sub_group_le_mask", false),
        BuiltIn::SubgroupLtMask => ("get_sub_group_lt_mask", false),
        _ => return fail(format!("the built-in variable {built_in:?} is not supported")),
    })
}
