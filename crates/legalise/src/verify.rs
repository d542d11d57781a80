//! Checks that a function has only what its target's generator prints.

use cruller_ir::cfg::Cfg;
use cruller_ir::*;
use cruller_target::{MaskForm, Operation, Support, Target, WideVectors};

/// Needs: the function is well formed.
pub fn verify_machine(func: &Function, target: &Target) -> Result<(), VerifyError> {
    let blocks = Cfg::new(func).order.into_iter().map(|block| &func.blocks[block]);
    let mut values = blocks.flat_map(|data| data.params.iter().chain(&data.insts)).copied();
    let is_legal = |value: Value| {
        let mut types = func.args(value).iter().chain([&value]).map(|&value| func.ty(value));
        types.all(|ty| has_type(target, ty)) && has_operation(func, value, target)
    };
    values.find(|&value| !is_legal(value)).map_or(Ok(()), |value| {
        let problem = format!("the target lacks `{}`", inst_text(func, value));
        Err(VerifyError { item: func.name.clone(), problem })
    })
}

fn has_type(target: &Target, ty: Type) -> bool {
    let vectors = target.vectors;
    let fits = match vectors.wide {
        WideVectors::Accepted => true,
        WideVectors::Split => ty.lanes <= crate::split::part_lanes(ty, vectors.lanes),
        WideVectors::Scalarised => false,
    };
    !ty.is_vector() || fits && (!ty.is_bool() || vectors.masks == MaskForm::Bits)
}

fn has_operation(func: &Function, value: Value, target: &Target) -> bool {
    let op = func.op(value);
    let is_gpu_s = op.stages().contains(&Stage::WorkItem) && op != Op::Mad;
    (op.stages().contains(&Stage::Machine) || is_gpu_s && !target.runs_items_in_lanes())
        && target.support(Operation::of(func, value)) == Support::Native
        && crate::memory::has_instruction(func, value, target)
}
