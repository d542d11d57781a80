//! Atomic operations and barriers. The IR's atomics are relaxed, so fences give the orders.

use super::call::Arg;
use super::memory::Pointer;
use super::{Body, WRONG_TYPE, components};
use crate::binary::Inst;
use crate::types::Ty;
use crate::{Result, require};
use cruller_front::{Base, Num, Shape};
use cruller_ir::{AtomicOp, Scope, Type, Value, Values};
use spirv::{MemorySemantics, Op};

const ACQUIRES: MemorySemantics = MemorySemantics::ACQUIRE.union(BOTH_WAYS);
const RELEASES: MemorySemantics = MemorySemantics::RELEASE.union(BOTH_WAYS);
const BOTH_WAYS: MemorySemantics =
    MemorySemantics::ACQUIRE_RELEASE.union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

fn atomic_op(op: Op) -> Option<AtomicOp> {
    Some(match op {
        Op::AtomicLoad => AtomicOp::Load,
        Op::AtomicStore | Op::AtomicExchange | Op::AtomicFlagClear | Op::AtomicFlagTestAndSet => {
            AtomicOp::Exchange
        }
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
        Op::AtomicIIncrement | Op::AtomicIDecrement | Op::AtomicIAdd | Op::AtomicISub => {
            AtomicOp::Add
        }
        Op::AtomicSMin | Op::AtomicFMinEXT => AtomicOp::SMin,
        Op::AtomicSMax | Op::AtomicFMaxEXT => AtomicOp::SMax,
        Op::AtomicUMin => AtomicOp::UMin,
        Op::AtomicUMax => AtomicOp::UMax,
        Op::AtomicAnd => AtomicOp::And,
        Op::AtomicOr => AtomicOp::Or,
        Op::AtomicXor => AtomicOp::Xor,
        Op::AtomicFAddEXT => AtomicOp::FAdd,
        _ => return None,
    })
}

impl Body<'_, '_> {
    /// Reads a memory scope. One that is not a constant is taken to be the widest.
    fn scope(&mut self, inst: &mut Inst) -> Result<Scope> {
        let scope = self.integer(inst)?;
        Ok(match self.emit.known(scope).and_then(|bits| spirv::Scope::from_u32(bits as u32)) {
            Some(spirv::Scope::Invocation | spirv::Scope::Subgroup | spirv::Scope::Workgroup) => {
                Scope::Group
            }
            Some(spirv::Scope::Device) => Scope::Device,
            _ => Scope::System,
        })
    }

    /// Reads memory semantics. Those that are not a constant are taken to be the strongest.
    fn semantics(&mut self, inst: &mut Inst) -> Result<MemorySemantics> {
        let semantics = self.integer(inst)?;
        let bits = self.emit.known(semantics).map_or(u32::MAX, |bits| bits as u32);
        Ok(MemorySemantics::from_bits_truncate(bits))
    }

    fn fence_if(&mut self, is_needed: bool, scope: Scope) {
        if is_needed {
            self.emit.inst(cruller_ir::Op::Fence(scope), Type::VOID, &[]);
        }
    }

    pub(super) fn barrier(&mut self, mut inst: Inst) -> Result {
        let waits_for =
            if inst.op == Op::ControlBarrier { Some(self.is_work_group(&mut inst)?) } else { None };
        let scope = self.scope(&mut inst)?;
        let semantics = self.semantics(&mut inst)?;
        let is_global = semantics.contains(MemorySemantics::CROSS_WORKGROUP_MEMORY);
        let Some(is_work_group) = waits_for else {
            // `mem_fence` arrives with the scope of a group, but programs use it between groups.
            let scope = if is_global { scope.max(Scope::Device) } else { scope };
            self.fence_if(semantics.intersects(ACQUIRES | RELEASES), scope);
            return Ok(());
        };
        self.fence_if(is_global && scope != Scope::Group, scope);
        let barrier =
            if is_work_group { cruller_ir::Op::Barrier } else { cruller_ir::Op::SubGroupBarrier };
        self.emit.inst(barrier, Type::VOID, &[]);
        Ok(())
    }

    pub(super) fn atomic_result(&mut self, inst: Inst, ty: &Ty) -> Result<Option<Values>> {
        atomic_op(inst.op).map(|_| self.atomic(inst, Some(ty))).transpose()
    }

    /// `result` is nothing for the instructions that only store.
    pub(super) fn atomic(&mut self, mut inst: Inst, result: Option<&Ty>) -> Result<Values> {
        let op = atomic_op(inst.op).expect("the instruction is atomic");
        let pointer = self.pointer(&mut inst)?;
        let scope = self.scope(&mut inst)?;
        let mut semantics = self.semantics(&mut inst)?;
        if op == AtomicOp::CompareExchange {
            semantics |= self.semantics(&mut inst)?;
        }
        let (num, operands) = self.atomic_operands(inst, result)?;
        self.fence_if(semantics.intersects(RELEASES), scope);
        let old = match inst.op {
            Op::AtomicFMinEXT => {
                self.by_loop("atomic_fetch_min_explicit", &pointer, num, &operands)?
            }
            Op::AtomicFMaxEXT => {
                self.by_loop("atomic_fetch_max_explicit", &pointer, num, &operands)?
            }
            _ => self.by_instruction(op, &pointer, num, &operands),
        };
        self.fence_if(semantics.intersects(ACQUIRES), scope);
        let is_flag = inst.op == Op::AtomicFlagTestAndSet;
        Ok(Values::from_slice(&[if is_flag { self.unpack(old, Type::BOOL) } else { old }]))
    }

    fn by_instruction(
        &mut self,
        op: AtomicOp,
        pointer: &Pointer,
        num: Num,
        operands: &[Value],
    ) -> Value {
        let bits = if op == AtomicOp::FAdd { num.ir() } else { Type::int_of_size(num.size()) };
        let mut args = Values::from_slice(&[pointer.address]);
        args.extend(operands.iter().map(|&operand| self.emit.reinterpret(operand, bits)));
        let old = self.emit.inst(cruller_ir::Op::Atomic(op, pointer.space), bits, &args);
        self.emit.reinterpret(old, num.ir())
    }

    /// Calls the built-in function, with the relaxed order, for an operation that the IR lacks.
    fn by_loop(
        &mut self,
        name: &str,
        pointer: &Pointer,
        num: Num,
        operands: &[Value],
    ) -> Result<Value> {
        let shape = Shape::pointer_to(Base::Num(num, 1), pointer.space);
        let target = Arg { shape, parts: Values::from_slice(&[pointer.address]) };
        let args = [target, Arg::numbers(num, operands), self.number(Num::UInt, 0)];
        Ok(self.builtin(name, &args, Arg::shape(num, 1), false)?[0])
    }

    /// The type that is operated on, and the IR's operands after the address.
    fn atomic_operands(&mut self, mut inst: Inst, result: Option<&Ty>) -> Result<(Num, Values)> {
        let given = self.operands(&mut inst)?;
        let num = match (inst.op, result.or(given.first().map(|val| &val.ty))) {
            (Op::AtomicFlagClear | Op::AtomicFlagTestAndSet, _) | (_, None) => Num::UInt,
            (_, Some(ty)) => components(ty, |num| num.size() >= 4)?.0,
        };
        require(given.iter().all(|val| val.ty.num() == Some((num, 1))), WRONG_TYPE)?;
        let given: Vec<Value> = given.iter().map(|val| val.parts[0]).collect();
        let mut constant = |bits| Values::from_slice(&[self.emit.constant(num.ir(), bits)]);
        let operands = match (inst.op, &given[..]) {
            (Op::AtomicFlagClear, _) => constant(0),
            (Op::AtomicFlagTestAndSet | Op::AtomicIIncrement, _) => constant(1),
            (Op::AtomicIDecrement, _) => constant(u64::MAX),
            (Op::AtomicISub, &[amount]) => Values::from_slice(&[self.emit.negate(amount, num)]),
            // SPIR-V gives the new value before the expected one.
            _ => given.into_iter().rev().collect(),
        };
        Ok((num, operands))
    }
}
