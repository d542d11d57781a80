//! Instructions that a work-group or a sub-group carries out together.

use super::Body;
use super::call::Arg;
use crate::binary::Inst;
use crate::types::Ty;
use crate::{Result, fail};
use cruller_front::Base;
use cruller_ir::{Type, Values};
use spirv::{GroupOperation, Op, Scope};

/// The operator of a reduction or scan as function names spell it, and whether it is signed.
fn operator(op: Op) -> Option<(&'static str, bool)> {
    use Op::*;
    Some(match op {
        GroupIAdd | GroupFAdd | GroupNonUniformIAdd | GroupNonUniformFAdd => ("add", false),
        GroupIMulKHR | GroupFMulKHR | GroupNonUniformIMul | GroupNonUniformFMul => ("mul", false),
        GroupUMin | GroupFMin | GroupNonUniformUMin | GroupNonUniformFMin => ("min", false),
        GroupUMax | GroupFMax | GroupNonUniformUMax | GroupNonUniformFMax => ("max", false),
        GroupSMin | GroupNonUniformSMin => ("min", true),
        GroupSMax | GroupNonUniformSMax => ("max", true),
        GroupBitwiseAndKHR | GroupNonUniformBitwiseAnd => ("and", false),
        GroupBitwiseOrKHR | GroupNonUniformBitwiseOr => ("or", false),
        GroupBitwiseXorKHR | GroupNonUniformBitwiseXor => ("xor", false),
        GroupLogicalAndKHR | GroupNonUniformLogicalAnd => ("logical_and", true),
        GroupLogicalOrKHR | GroupNonUniformLogicalOr => ("logical_or", true),
        GroupLogicalXorKHR | GroupNonUniformLogicalXor => ("logical_xor", true),
        _ => return None,
    })
}

/// The end of the name of the function that takes the instruction's operands as they are.
fn plain_function(op: Op) -> Option<&'static str> {
    use Op::*;
    Some(match op {
        GroupAll => "all",
        GroupAny => "any",
        GroupBroadcast => "broadcast",
        GroupNonUniformElect => "elect",
        GroupNonUniformAll => "non_uniform_all",
        GroupNonUniformAny => "non_uniform_any",
        GroupNonUniformAllEqual => "non_uniform_all_equal",
        GroupNonUniformBroadcast => "non_uniform_broadcast",
        GroupNonUniformBroadcastFirst => "broadcast_first",
        GroupNonUniformBallot => "ballot",
        GroupNonUniformInverseBallot => "inverse_ballot",
        GroupNonUniformBallotBitExtract => "ballot_bit_extract",
        GroupNonUniformBallotFindLSB => "ballot_find_lsb",
        GroupNonUniformBallotFindMSB => "ballot_find_msb",
        GroupNonUniformShuffle => "shuffle",
        GroupNonUniformShuffleXor => "shuffle_xor",
        GroupNonUniformShuffleUp => "shuffle_up",
        GroupNonUniformShuffleDown => "shuffle_down",
        GroupNonUniformRotateKHR => "rotate",
        _ => return None,
    })
}

impl Body<'_, '_> {
    /// Reads an execution scope, and tells a work-group from a sub-group.
    pub(super) fn is_work_group(&mut self, inst: &mut Inst) -> Result<bool> {
        match Scope::from_u32(self.program.integer_constant(inst.word()?)? as u32) {
            Some(Scope::Workgroup) => Ok(true),
            Some(Scope::Subgroup) => Ok(false),
            _ => fail("its scope is neither a work-group nor a sub-group"),
        }
    }

    pub(super) fn group(&mut self, mut inst: Inst, ty: &Ty) -> Result<Option<Values>> {
        let plain = plain_function(inst.op);
        let operator = operator(inst.op);
        if plain.is_none()
            && operator.is_none()
            && !matches!(inst.op, Op::GroupAsyncCopy | Op::GroupNonUniformBallotBitCount)
        {
            return Ok(None);
        }
        let is_work_group = self.is_work_group(&mut inst)?;
        let function = match plain {
            _ if inst.op == Op::GroupAsyncCopy => {
                return self
                    .forward("async_work_group_strided_copy", &mut inst, ty, false)
                    .map(Some);
            }
            Some("rotate") if inst.operands.len() == 3 => "clustered_rotate".to_owned(),
            Some(function) => function.to_owned(),
            None => collective(inst.op, inst.choice(GroupOperation::from_u32)?, is_work_group)?,
        };
        // These have only their non-uniform functions for sub-groups, whose lanes may be apart on a GPU.
        let multiplicative = Op::GroupIMulKHR as u32..=Op::GroupLogicalXorKHR as u32;
        if !is_work_group && multiplicative.contains(&(inst.op as u32)) {
            self.emit.inst(cruller_ir::Op::SubGroupBarrier, Type::VOID, &[]);
        }
        let mut args = self.args(&mut inst)?;
        // The function takes the id of the item to broadcast from as separate coordinates.
        if inst.op == Op::GroupBroadcast
            && let [_, Arg { shape, parts }] = &args[..]
            && let Base::Num(num, _) = shape.base
        {
            let coordinates: Vec<Arg> =
                parts.iter().map(|&part| Arg::numbers(num, &[part])).collect();
            args.splice(1.., coordinates);
        }
        let name = format!("{}_group_{function}", if is_work_group { "work" } else { "sub" });
        let signed = operator.is_some_and(|(_, signed)| signed);
        self.builtin(&name, &args, self.shape(ty)?, signed).map(Some)
    }
}

/// The end of the name of the function for a reduction or a scan.
fn collective(op: Op, operation: GroupOperation, is_work_group: bool) -> Result<String> {
    let (form, ballot_function) = match operation {
        GroupOperation::Reduce => ("reduce", "ballot_bit_count"),
        GroupOperation::InclusiveScan => ("scan_inclusive", "ballot_inclusive_scan"),
        GroupOperation::ExclusiveScan => ("scan_exclusive", "ballot_exclusive_scan"),
        GroupOperation::ClusteredReduce => ("clustered_reduce", "clustered_ballot"),
        _ => return fail(format!("the group operation {operation:?} is not supported")),
    };
    let is_uniform = (Op::GroupIAdd as u32..=Op::GroupSMax as u32).contains(&(op as u32));
    let prefix = if is_uniform || is_work_group || operation == GroupOperation::ClusteredReduce {
        ""
    } else {
        "non_uniform_"
    };
    Ok(operator(op)
        .map_or(ballot_function.to_owned(), |(operator, _)| format!("{prefix}{form}_{operator}")))
}
