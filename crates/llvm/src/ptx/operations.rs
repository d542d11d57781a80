//! The operations that a GPU does in its own way.

use super::{GridHeader, Unit};
use crate::text::{Operand, Writer, constant, list, type_name};
use cruller_ir::*;
use cruller_target::{Quirk, WARP_SIZE};
use std::mem::offset_of;

/// Reads the [`GridHeader`].
pub fn launch_field(w: &mut Writer, ty: Type, offset: usize) -> Operand {
    let address = w.define(Type::PTR, format_args!("getelementptr i8, ptr %launch, i64 {offset}"));
    w.define(ty, format_args!("load {}, {address}, align 8", type_name(ty)))
}

/// An instruction with an effect, which the other threads of the warp may take part in.
fn assembly(w: &mut Writer, ty: Type, text: &str, constraints: &str, args: &[&Operand]) -> Operand {
    w.call(
        ty,
        format_args!(
            "{} asm sideeffect \"{text}\", \"{constraints}\"({}) convergent",
            type_name(ty),
            list(args)
        ),
    )
}

/// An instruction whose result, its first operand, follows from the others.
fn pure_assembly(
    w: &mut Writer,
    ty: Type,
    name: &str,
    constraints: &str,
    args: &[&Operand],
) -> Operand {
    let result = type_name(ty);
    let operands = list((0..=args.len()).map(|index| format!("${index}")));
    let attributes = "nounwind readnone willreturn";
    w.call(
        ty,
        format_args!(
            "{result} asm \"{name} {operands};\", \"{constraints}\"({}) {attributes}",
            list(args)
        ),
    )
}

fn active_lanes(w: &mut Writer) -> Operand {
    assembly(w, Type::I32, "activemask.b32 $0;", "=r", &[])
}

/// Tells LLVM which memory an address is in.
fn in_space(w: &mut Writer, pointer: &Operand, space: Space) -> Operand {
    let number = match space {
        Space::Global => 1,
        Space::Local => 3,
        // Constant memory includes by-value arguments, which LLVM places by itself.
        _ => return pointer.clone(),
    };
    let specific =
        w.define(Type::PTR, format_args!("addrspacecast {pointer} to ptr addrspace({number})"));
    w.define(
        Type::PTR,
        format_args!("addrspacecast ptr addrspace({number}) {} to ptr", specific.name),
    )
}

impl Unit<'_> {
    pub(super) fn special(
        &self,
        w: &mut Writer,
        func: &Function,
        inst: Value,
        x: &[Operand],
    ) -> Option<Operand> {
        let Inst { op, ty, .. } = func.values[inst];
        Some(match op {
            Op::Query(query, dimension) => self.query(w, query, dimension.into()),
            Op::Barrier => w.external(ty, "llvm.nvvm.barrier0", &[]),
            Op::Fence(scope) => {
                let level = match scope {
                    Scope::Group => "cta",
                    Scope::Device => "gl",
                    Scope::System => "sys",
                };
                assembly(w, ty, &format!("membar.{level};"), "~{memory}", &[])
            }
            Op::InSpace(space) => {
                let name = match space {
                    Space::Local => "shared",
                    Space::Private => "local",
                    _ => "global",
                };
                w.external(ty, &format!("llvm.nvvm.isspacep.{name}"), &[&x[0]])
            }
            // The active lanes would not do: those that a loop has held up are not among them.
            Op::SubGroupBarrier => assembly(w, ty, "bar.warp.sync 0xffffffff;", "~{memory}", &[]),
            Op::SubGroupBallot => {
                let lanes = active_lanes(w);
                w.external(ty, "llvm.nvvm.vote.ballot.sync", &[&lanes, &x[0]])
            }
            // LLVM would rebuild the rotation from plain shifts.
            Op::Binary(BinaryOp::Rotl)
                if self.target.has(Quirk::RotationKeepsCount)
                    && ty == Type::I64
                    && func.as_const(func.args(inst)[1]).is_none() =>
            {
                let count = w.convert("trunc", Type::I32, &x[1]);
                let left = w.simple("and", &count, &constant(Type::I32, 63));
                let right = w.simple("sub", &constant(Type::I32, 64), &left);
                let [high, low] = [("shl", left), ("shr", right)].map(|(name, count)| {
                    pure_assembly(w, ty, &format!("{name}.b64"), "=l,l,r", &[&x[0], &count])
                });
                w.simple("or", &high, &low)
            }
            Op::Binary(BinaryOp::And)
                if self.target.has(Quirk::NoProductOfBits)
                    && func.as_const(func.args(inst)[1]) == Some(1)
                    && ty.bits() >= 16 =>
            {
                let hidden = w.opaque(&x[0]);
                w.simple("and", &hidden, &x[1])
            }
            Op::SubGroupShuffle => {
                let lanes = active_lanes(w);
                let last = constant(Type::I32, (WARP_SIZE - 1).into());
                w.external(ty, "llvm.nvvm.shfl.sync.idx.i32", &[&lanes, &x[0], &x[1], &last])
            }
            // The instruction saturates, but LLVM 17 turns its intrinsic into a cast that need not.
            Op::Cast(op @ (CastOp::FToS | CastOp::FToU)) => {
                let sign = if op == CastOp::FToS { 's' } else { 'u' };
                pure_assembly(w, ty, &format!("cvt.rzi.{sign}32.f32"), "=r,f", &[&x[0]])
            }
            Op::SubGroupMeet => assembly(w, ty, "bar.warp.sync $0;", "r", &[&x[0]]),
            Op::Approximate(op) => {
                let constraints = format!("=f{}", ",f".repeat(x.len()));
                pure_assembly(w, ty, instruction(op), &constraints, &x.iter().collect::<Vec<_>>())
            }
            Op::Load(Mem { space, .. }) | Op::Store(Mem { space, .. }) | Op::Atomic(_, space) => {
                // LLVM finds the space of what comes straight from an argument or a variable.
                let mut args = x.to_vec();
                if func.op(root(func, func.args(inst)[0])).is_load() {
                    args[0] = in_space(w, &x[0], space);
                }
                w.memory(func, inst, &args)
            }
            _ => return None,
        })
    }

    fn query(&self, w: &mut Writer, query: Query, axis: usize) -> Operand {
        let field = |w: &mut Writer, offset: usize| launch_field(w, Type::I64, offset + 8 * axis);
        let register = |w: &mut Writer, name: &str| {
            let value = w.external(
                Type::I32,
                &format!("llvm.nvvm.read.ptx.sreg.{name}.{}", ["x", "y", "z"][axis]),
                &[],
            );
            w.convert("zext", Type::I64, &value)
        };
        let facts = self.facts;
        let value = match query {
            Query::LocalId => return register(w, "tid"),
            Query::LocalSize => return register(w, "ntid"),
            Query::MaxSubGroupSize => return constant(Type::I64, WARP_SIZE.into()),
            Query::PrintfBuffer => {
                return launch_field(w, Type::PTR, offset_of!(GridHeader, printf));
            }
            Query::GlobalOffset if facts.zero_offset => return constant(Type::I64, 0),
            Query::EnqueuedLocalSize if let Some(size) = facts.local_size => {
                return constant(Type::I64, size[axis]);
            }
            Query::GlobalOffset => field(w, offset_of!(GridHeader, global_offset)),
            Query::EnqueuedLocalSize => field(w, offset_of!(GridHeader, local_size)),
            Query::GlobalSize => field(w, offset_of!(GridHeader, global_size)),
            Query::NumGroups => field(w, offset_of!(GridHeader, num_groups)),
            Query::WorkDim => field(w, offset_of!(GridHeader, work_dim)),
            Query::GroupId => {
                let first = field(w, offset_of!(GridHeader, first_group));
                let own = register(w, "ctaid");
                w.simple("add", &first, &own)
            }
            Query::GlobalId => {
                let [group, size, offset, own] =
                    [Query::GroupId, Query::EnqueuedLocalSize, Query::GlobalOffset, Query::LocalId]
                        .map(|part| self.query(w, part, axis));
                let start = w.simple("mul", &group, &size);
                let start = w.simple("add", &start, &offset);
                w.simple("add", &start, &own)
            }
        };
        // The mask changes nothing, but lets LLVM compute in 32 bits.
        if facts.small_ids {
            w.simple("and", &value, &constant(Type::I64, i32::MAX as u64))
        } else {
            value
        }
    }
}

fn instruction(op: Approximation) -> &'static str {
    match op {
        Approximation::Div => "div.full.f32",
        Approximation::Sqrt => "sqrt.approx.f32",
        Approximation::Rsqrt => "rsqrt.approx.f32",
        Approximation::Exp2 => "ex2.approx.f32",
        Approximation::FlushedDiv => "div.approx.ftz.f32",
        Approximation::FlushedRecip => "rcp.approx.ftz.f32",
        Approximation::FlushedSqrt => "sqrt.approx.ftz.f32",
        Approximation::FlushedRsqrt => "rsqrt.approx.ftz.f32",
        Approximation::FlushedExp2 => "ex2.approx.ftz.f32",
        Approximation::FlushedLog2 => "lg2.approx.ftz.f32",
        Approximation::FlushedSin => "sin.approx.ftz.f32",
        Approximation::FlushedCos => "cos.approx.ftz.f32",
    }
}
