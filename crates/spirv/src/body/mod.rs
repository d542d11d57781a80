//! Translates the instructions within a function.

mod arithmetic;
mod atomic;
mod built_in;
mod call;
mod compare;
mod composite;
mod convert;
mod enqueue;
mod extended;
mod extension;
mod flow;
mod group;
mod image;
mod intel_group;
mod memory;
mod pipe;

use crate::binary::{Id, Inst};
use crate::constant::{Deferred, Leaf};
use crate::program::Program;
use crate::types::{Kind, Ty, stored};
use crate::{OrFail, Result, fail, require};
use cruller_front::{Emitter, Num};
use cruller_ir::{CompareOp, Function, Linkage, Loc, Type, Value, Values};
use flow::Labels;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{FPRoundingMode, Op};

const WRONG_TYPE: &str = "an operand has the wrong type";

/// A SPIR-V value: one IR value for each scalar in it.
#[derive(Clone)]
pub struct Val {
    ty: Ty,
    parts: Values,
}

/// The state of translating one function.
pub struct Body<'p, 'b> {
    program: &'p mut Program<'b>,
    emit: Emitter,
    values: FxHashMap<Id, Val>,
    labels: Labels,
    /// The pointers that are derived from one whose every access must reach memory.
    watched: FxHashSet<Id>,
    /// For each loaded copy of a built-in vector, what it gives for a dimension that it lacks.
    beyond: FxHashMap<Id, u64>,
}

impl<'p, 'b> Body<'p, 'b> {
    fn new(program: &'p mut Program<'b>, func: Function) -> Self {
        Body {
            program,
            emit: Emitter::new(func),
            values: FxHashMap::default(),
            labels: Labels::default(),
            watched: FxHashSet::default(),
            beyond: FxHashMap::default(),
        }
    }

    /// Computes an `OpSpecConstantOp`, by folding the instruction that it names. It gives nothing
    /// if the result depends on where variables lie.
    pub fn evaluate(
        program: &'p mut Program<'b>,
        inst: Inst,
        ty: &Ty,
        id: Id,
    ) -> Result<Option<Vec<Leaf>>> {
        let mut body = Body::new(program, Function::define("", &[], &[], Linkage::Internal));
        let parts = body.result(inst, ty, id)?;
        let func = &body.emit.func;
        let is_pure = func.slots.is_empty() && func.insts().all(|inst| func.op(inst).is_pure());
        let leaf = |&part: &Value| match (body.emit.known(part), body.emit.known_address(part)) {
            (Some(bits), _) => Some(Leaf::Bits(bits)),
            (_, Some((global, offset))) => Some(Leaf::Address(global, offset)),
            _ => None,
        };
        let leaves: Option<_> = parts.iter().map(leaf).collect();
        require(leaves.is_some() || is_pure, "its result is not a constant").map(|()| leaves)
    }

    /// Translates an instruction that does not begin or end a block.
    fn instruction(&mut self, mut inst: Inst) -> Result {
        use Op::*;
        let before = self.emit.func.values.len();
        match inst.op {
            Nop | LifetimeStart | LifetimeStop | SelectionMerge | AssumeTrueKHR | Phi => {}
            LoopControlINTEL
            | AliasDomainDeclINTEL
            | AliasScopeDeclINTEL
            | AliasScopeListDeclINTEL => {}
            Line => {
                self.emit.loc =
                    self.program.place(inst.word()?, inst.word()?.into(), inst.word()?.into())?
            }
            NoLine => self.emit.loc = Loc::default(),
            Store => self.store(inst)?,
            CopyMemory | CopyMemorySized => self.copy_memory(inst)?,
            AtomicStore | AtomicFlagClear => drop(self.atomic(inst, None)?),
            ControlBarrier | MemoryBarrier => self.barrier(inst)?,
            GroupWaitEvents => drop(self.emit.inst(cruller_ir::Op::Barrier, Type::VOID, &[])),
            CommitReadPipe | CommitWritePipe | GroupCommitReadPipe | GroupCommitWritePipe => {
                self.commit_pipe(inst)?
            }
            RetainEvent | ReleaseEvent | SetUserEventStatus | CaptureEventProfilingInfo => {
                self.change_event(inst)?
            }
            ImageWrite => self.write_image(inst)?,
            SubgroupBlockWriteINTEL | SubgroupImageBlockWriteINTEL => self.write_block(inst)?,
            _ => {
                let ty = self.program.ty(inst.word()?)?;
                let id = inst.word()?;
                let parts = self.result(inst, &ty, id)?;
                self.inherit_watch(inst, &ty, id);
                self.define(id, Val { ty, parts })?;
            }
        }
        self.program.spend((self.emit.func.values.len() - before) as u64)
    }

    /// Translates an instruction whose result's type and id have been read.
    fn result(&mut self, inst: Inst, ty: &Ty, id: Id) -> Result<Values> {
        use Op::*;
        self.program.spend(ty.leaves)?;
        if matches!(inst.op, FAdd | FSub | FMul | FDiv | FMod | VectorTimesScalar | Dot) {
            let rounding = self.program.annotations.of(id).rounding;
            let is_usual = rounding.is_none_or(|mode| mode == FPRoundingMode::RTE);
            require(is_usual, "only a conversion can have another rounding mode")?;
        }
        let parts = match inst.op {
            Variable => self.variable(inst, ty, id),
            Load => {
                self.note_built_in_copy(inst, id);
                self.load(inst, ty)
            }
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                self.access_chain(inst)
            }
            FunctionCall => self.call(inst, ty),
            FunctionPointerCallINTEL => self.call_indirectly(inst, ty),
            // Nothing is reassociated anyway.
            ArithmeticFenceEXT => self.operand_of(&mut { inst }, ty),
            ExtInst => self.extended(inst, ty),
            _ => {
                let families = [
                    Self::arithmetic,
                    Self::comparison,
                    Self::by_library,
                    Self::composite,
                    Self::pointer_operation,
                    Self::atomic_result,
                    Self::group,
                    Self::intel_group,
                    Self::image,
                    Self::pipe,
                    Self::device_queue,
                    Self::clock,
                ];
                let translated = self.conversion(inst, ty, id).transpose();
                let translated = translated.or_else(|| {
                    families.iter().find_map(|family| family(self, inst, ty).transpose())
                });
                translated.unwrap_or_else(|| fail("it is not supported"))
            }
        }?;
        let types = parts.iter().map(|&part| self.emit.ty(part));
        require(types.eq(ty.leaf_types()), "its result does not have its type").map(|()| parts)
    }

    fn define(&mut self, id: Id, val: Val) -> Result {
        require(self.values.insert(id, val).is_none(), "its id is defined twice")
    }

    /// The value with this id.
    fn val(&mut self, id: Id) -> Result<Val> {
        if let Some(val) = self.values.get(&id) {
            self.program.spend(val.ty.leaves / 16)?;
            return Ok(val.clone());
        }
        if let Some((built_in, ty)) = self.program.built_ins.get(&id).cloned() {
            let val = self.in_entry_block(|body| body.built_in_variable(built_in, ty))?;
            self.values.insert(id, val.clone());
            return Ok(val);
        }
        if let Some(Deferred { ty, inst, .. }) = self.program.deferred.get(&id).cloned() {
            let parts = self.in_entry_block(|body| body.result(inst, &ty, id))?;
            return Ok(self.values.entry(id).or_insert(Val { ty, parts }).clone());
        }
        let Some(constant) = self.program.constants.get(&id).cloned() else {
            return fail(format!("%{id} is not a value here"));
        };
        self.program.spend(constant.ty.leaves)?;
        let part = |(index, ty)| match constant.leaf(index) {
            Leaf::Bits(bits) => Ok(self.emit.constant(ty, bits)),
            Leaf::Address(global, offset) => {
                require(ty == Type::PTR || ty == Type::I64, "a constant does not have its type")?;
                let base = self.emit.global(global);
                let address = self.emit.ptr_offset(base, offset);
                Ok(self.emit.reinterpret(address, ty))
            }
        };
        let parts =
            constant.ty.leaf_types().into_iter().enumerate().map(part).collect::<Result<_>>()?;
        Ok(Val { ty: constant.ty.clone(), parts })
    }

    /// Has `emit` put its instructions where every block can use their results.
    fn in_entry_block<T>(&mut self, emit: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let entry = self.emit.func.entry();
        let current = std::mem::replace(&mut self.emit.block, entry);
        let outcome = emit(self);
        self.emit.block = current;
        outcome
    }

    /// The next operand.
    fn operand(&mut self, inst: &mut Inst) -> Result<Val> {
        self.val(inst.word()?)
    }

    /// The remaining operands.
    fn operands(&mut self, inst: &mut Inst) -> Result<Vec<Val>> {
        inst.rest().iter().map(|&id| self.val(id)).collect()
    }

    /// The next operand, which must be made of the same scalars as `ty`.
    fn operand_of(&mut self, inst: &mut Inst, ty: &Ty) -> Result<Values> {
        let val = self.operand(inst)?;
        let is_same = val.ty.id == ty.id
            || (val.ty.leaves == ty.leaves && val.ty.leaf_types() == ty.leaf_types());
        require(is_same, WRONG_TYPE).map(|()| val.parts)
    }

    /// The next operand, which must be one integer.
    fn integer(&mut self, inst: &mut Inst) -> Result<Value> {
        let val = self.operand(inst)?;
        match val.ty.kind {
            Kind::Scalar(num) if is_integer(num) => Ok(val.parts[0]),
            _ => fail("an operand is not an integer"),
        }
    }

    /// A value as memory, parameters and results hold it.
    fn pack(&mut self, value: Value) -> Value {
        let ty = stored(self.emit.ty(value));
        self.emit.resize(value, ty, false)
    }

    /// The inverse of [`Body::pack`].
    fn unpack(&mut self, value: Value, ty: Type) -> Value {
        if ty.is_bool() { self.emit.compare_const(CompareOp::Ne, value, 0) } else { value }
    }
}

/// Tells which numbers an instruction takes.
type Accepts = fn(Num) -> bool;

fn is_integer(num: Num) -> bool {
    num != Num::Bool && !num.is_float()
}

/// The type and number of the components of a scalar or vector that `accepts` them.
fn components(ty: &Ty, accepts: Accepts) -> Result<(Num, usize)> {
    ty.num().filter(|&(num, _)| accepts(num)).or_fail("an operand or the result has the wrong type")
}
