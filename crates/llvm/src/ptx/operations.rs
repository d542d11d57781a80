//! The operations that a GPU does in its own way.

use super::{GridHeader, Unit};
use crate::text::{Operand, Writer, constant, list, type_name};
use cruller_ir::*;
use cruller_target::{Processor, Quirk, WARP_SIZE};
use std::mem::offset_of;

/// Reads the [`GridHeader`].
pub fn launch_field(w: &mut Writer, ty: Type, offset: usize) -> Operand {
    let address = w.define(Type::PTR, format_args!("getelementptr i8, ptr %launch, i64 {offset}"));
    w.define(ty, format_args!("load {}, {address}, align 8", type_name(ty)))
}

/// An instruction with an effect, which the other threads of the warp may take part in.
fn assembly(w: &mut Writer, template: &str, constraints: &str, args: &[Operand]) -> Operand {
    w.assembly(Assembly { template, constraints, has_effects: true }, &[], args)
}

/// An instruction whose result, its first operand, follows from the others.
fn pure_assembly(w: &mut Writer, ty: Type, name: &str, args: &[&Operand]) -> Operand {
    let template = &format!("{name} {};", list((0..=args.len()).map(|index| format!("${index}"))));
    let registers = args.iter().map(|arg| format!(",{}", super::constraint(arg.ty)));
    let constraints = &format!("={}{}", super::constraint(ty), registers.collect::<String>());
    let args: Vec<_> = args.iter().copied().cloned().collect();
    w.assembly(Assembly { template, constraints, has_effects: false }, &[ty], &args)
}

fn active_lanes(w: &mut Writer) -> Operand {
    w.call(
        Type::I32,
        format_args!("i32 asm sideeffect \"activemask.b32 $0;\", \"=r\"() convergent"),
    )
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
                assembly(w, &format!("membar.{level};"), "", &[])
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
            Op::SubGroupBarrier => {
                let lanes = self.present_lanes(w);
                assembly(w, "bar.warp.sync $0;", "r", &[lanes])
            }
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
                    pure_assembly(w, ty, &format!("{name}.b64"), &[&x[0], &count])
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
            Op::Cast(CastOp::Bitcast)
                if self.target.has(Quirk::InferenceDropsConstantAddress)
                    && ty.is_ptr()
                    && x[0].ty == Type::I64 =>
            {
                let hidden = w.opaque(&x[0]);
                w.convert("inttoptr", ty, &hidden)
            }
            Op::SubGroupShuffle => {
                let lanes = active_lanes(w);
                let last = constant(Type::I32, (WARP_SIZE - 1).into());
                w.external(ty, "llvm.nvvm.shfl.sync.idx.i32", &[&lanes, &x[0], &x[1], &last])
            }
            // The instruction saturates, but LLVM 17 turns its intrinsic into a cast that need not.
            Op::Cast(op @ (CastOp::FToS | CastOp::FToU)) => {
                let sign = if op == CastOp::FToS { 's' } else { 'u' };
                pure_assembly(w, ty, &format!("cvt.rzi.{sign}32.f32"), &[&x[0]])
            }
            Op::SubGroupMeet => assembly(w, "bar.warp.sync $0;", "r", x),
            Op::Approximate(op) => approximate(w, op, x),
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

    /// The work-item's place in its group, as an `I64`.
    pub(super) fn linear_id(&self, w: &mut Writer) -> Operand {
        (0..3).rev().fold(constant(Type::I64, 0), |outer, axis| {
            let [size, id] =
                [Query::LocalSize, Query::LocalId].map(|part| self.query(w, part, axis));
            let start = w.simple("mul", &outer, &size);
            w.simple("add", &start, &id)
        })
    }

    /// The lanes that the thread's warp has. Before Volta, a mask must name no others.
    fn present_lanes(&self, w: &mut Writer) -> Operand {
        let warp = u64::from(WARP_SIZE);
        let is_whole =
            self.facts.local_size.is_some_and(|size| size.iter().product::<u64>() % warp == 0);
        let all = constant(Type::I32, u32::MAX.into());
        if is_whole || !matches!(self.target.processor, Processor::Nvidia(..70)) {
            return all;
        }
        let items = (0..3).fold(constant(Type::I64, 1), |items, axis| {
            let size = self.query(w, Query::LocalSize, axis);
            w.simple("mul", &items, &size)
        });
        let id = self.linear_id(w);
        let end = w.simple("or", &id, &constant(Type::I64, warp - 1));
        let end = w.simple("add", &end, &constant(Type::I64, 1));
        let absent = w.intrinsic("usub.sat", &[&end, &items]);
        let absent = w.convert("trunc", Type::I32, &absent);
        w.simple("lshr", &all, &absent)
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
                let block = register(w, "ctaid");
                let own = w.simple(
                    "mul",
                    &block,
                    &constant(Type::I64, self.groups_per_block[axis].into()),
                );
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

fn approximate(w: &mut Writer, op: Approximation, x: &[Operand]) -> Operand {
    let name = match op {
        Approximation::FusableMul => return w.simple("fmul contract", &x[0], &x[1]),
        Approximation::FusableAdd => return w.simple("fadd contract", &x[0], &x[1]),
        Approximation::FusableSub => return w.simple("fsub contract", &x[0], &x[1]),
        Approximation::HalfFma => {
            let mut narrow = |term| {
                format!("half {}", w.define(Type::I16, format_args!("fptrunc {term} to half")).name)
            };
            let terms: Vec<_> = x.iter().map(&mut narrow).collect();
            w.declare("half @llvm.fma.f16(half, half, half)".into());
            let sum = w.call(Type::I16, format_args!("half @llvm.fma.f16({})", list(terms)));
            return w.define(Type::F32, format_args!("fpext half {} to float", sum.name));
        }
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
    };
    pure_assembly(w, Type::F32, name, &x.iter().collect::<Vec<_>>())
}
