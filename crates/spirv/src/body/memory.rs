//! Variables, loads, stores, copies and pointers.

use super::call::Arg;
use super::{Body, Val, components, is_integer};
use crate::binary::{Id, Inst};
use crate::types::{Kind, Ty, space_of, stored};
use crate::{OrFail, Result, require};
use cruller_front::Num;
use cruller_ir::{BinaryOp, CompareOp, Mem, Space, Type, Value, Values};
use spirv::{MemoryAccess, Op, StorageClass};

/// A pointer operand.
pub struct Pointer {
    pub address: Value,
    pub space: Space,
    pub pointee: Ty,
    /// Whether a decoration makes every access through it volatile.
    is_watched: bool,
}

impl Pointer {
    /// How it is accessed, given the memory operands that are next, if any.
    fn mem(&self, inst: &mut Inst, natural_align: u64) -> Result<Mem> {
        let access = MemoryAccess::from_bits_truncate(inst.optional().unwrap_or(0));
        let align = if access.contains(MemoryAccess::ALIGNED) {
            inst.word()?.into()
        } else {
            natural_align
        };
        require(align.is_power_of_two(), "the alignment is not a power of two")?;
        for list in [MemoryAccess::ALIAS_SCOPE_INTEL_MASK, MemoryAccess::NO_ALIAS_INTEL_MASK] {
            access.contains(list).then(|| inst.word()).transpose()?;
        }
        let volatile = self.is_watched || access.contains(MemoryAccess::VOLATILE);
        Ok(Mem { volatile, ..Mem::new(self.space, align) })
    }
}

impl Body<'_, '_> {
    pub(super) fn pointer(&mut self, inst: &mut Inst) -> Result<Pointer> {
        let id = inst.word()?;
        let Val { ty, parts } = self.val(id)?;
        let is_watched = self.is_watched(id);
        let space = ty.space().or_fail("an operand is not a pointer")?;
        Ok(Pointer { address: parts[0], space, pointee: self.program.pointee(&ty)?, is_watched })
    }

    fn is_watched(&self, id: Id) -> bool {
        self.watched.contains(&id) || self.program.annotations.is_watched(id)
    }

    /// Passes `Volatile` and `Coherent` on to the result of `inst`, if that is a derived pointer.
    pub(super) fn inherit_watch(&mut self, inst: Inst, ty: &Ty, id: Id) {
        use Op::*;
        let derives = matches!(
            inst.op,
            AccessChain
                | InBoundsAccessChain
                | PtrAccessChain
                | InBoundsPtrAccessChain
                | Bitcast
                | CopyObject
                | Select
                | Phi
                | PtrCastToGeneric
                | GenericCastToPtr
                | GenericCastToPtrExplicit
        );
        if derives && ty.space().is_some() && inst.operands.iter().any(|&id| self.is_watched(id)) {
            self.watched.insert(id);
        }
    }

    pub(super) fn variable(&mut self, mut inst: Inst, ty: &Ty, id: Id) -> Result<Values> {
        let content = self.program.pointee(ty)?;
        let class = inst.choice(StorageClass::from_u32)?;
        require(class == StorageClass::Function, "a variable in a function must be private")?;
        let align = self.program.align(id, content.align)?;
        let address = self.emit.slot(self.program.annotations.name(id), content.size, align);
        let mem = Mem::new(Space::Private, align);
        if let Some(initializer) = inst.optional() {
            let constant = self.program.constants.get(&initializer);
            if constant.is_some_and(|constant| constant.leaves.is_empty()) {
                self.emit.zero(address, mem, content.size);
            } else {
                let value = self.val(initializer)?;
                self.store_val(address, mem, &value);
            }
        }
        Ok(Values::from_slice(&[address]))
    }

    pub(super) fn load(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let pointer = self.pointer(&mut inst)?;
        let mem = pointer.mem(&mut inst, ty.align)?;
        let mut parts = Values::new();
        ty.each_leaf(0, &mut |offset, leaf| {
            let address = self.emit.ptr_offset(pointer.address, offset);
            let value = self.emit.load(stored(leaf), address, mem.at_offset(offset));
            parts.push(self.unpack(value, leaf));
        });
        Ok(parts)
    }

    pub(super) fn store(&mut self, mut inst: Inst) -> Result {
        let pointer = self.pointer(&mut inst)?;
        let value = self.operand(&mut inst)?;
        self.store_val(pointer.address, pointer.mem(&mut inst, value.ty.align)?, &value);
        Ok(())
    }

    pub(super) fn store_val(&mut self, base: Value, mem: Mem, value: &Val) {
        let mut parts = value.parts.iter();
        value.ty.each_leaf(0, &mut |offset, _| {
            let part = self.pack(*parts.next().expect("a value has one part per scalar"));
            let address = self.emit.ptr_offset(base, offset);
            self.emit.store(address, part, mem.at_offset(offset));
        });
    }

    pub(super) fn copy_memory(&mut self, mut inst: Inst) -> Result {
        let to = self.pointer(&mut inst)?;
        let from = self.pointer(&mut inst)?;
        let (size, align) = match inst.op {
            Op::CopyMemory => (self.emit.constant(Type::I64, to.pointee.size), to.pointee.align),
            _ => (self.integer(&mut inst)?, 1),
        };
        // One set of memory operands serves both sides.
        let mut first_set = inst;
        let to_mem = to.mem(&mut inst, align)?;
        let from_mem =
            from.mem(if inst.operands.is_empty() { &mut first_set } else { &mut inst }, align)?;
        match self.emit.known(size) {
            Some(size) => self.emit.copy(to.address, to_mem, from.address, from_mem, size),
            None => self.copy_bytes([(to.address, to_mem), (from.address, from_mem)], size),
        }
        Ok(())
    }

    fn copy_bytes(&mut self, [(to, to_mem), (from, from_mem)]: [(Value, Mem); 2], size: Value) {
        let emit = &mut self.emit;
        let [header, body, done] = [(); 3].map(|()| emit.func.add_block());
        let size = emit.resize(size, Type::I64, false);
        let zero = emit.constant(Type::I64, 0);
        let index = emit.func.add_param(header, Type::I64);
        emit.jump(header, &[zero]);
        emit.block = header;
        let more = emit.compare(CompareOp::ULt, index, size);
        emit.branch(more, body, done);
        emit.block = body;
        let source = emit.ptr_add(from, index, 1);
        let target = emit.ptr_add(to, index, 1);
        let byte = emit.load(Type::I8, source, from_mem.at_offset(1));
        emit.store(target, byte, to_mem.at_offset(1));
        let next = emit.binary_const(BinaryOp::Add, index, 1);
        emit.jump(header, &[next]);
        emit.block = done;
    }

    pub(super) fn access_chain(&mut self, mut inst: Inst) -> Result<Values> {
        let Pointer { mut address, pointee: mut ty, .. } = self.pointer(&mut inst)?;
        if matches!(inst.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain) {
            address = self.index(&mut inst, address, ty.size)?;
        }
        while !inst.operands.is_empty() {
            ty = if let Kind::Vector(element, _) | Kind::Array(element, _) = &ty.kind {
                address = self.index(&mut inst, address, element.size)?;
                element.clone()
            } else {
                let member = ty.element(self.program.integer_constant(inst.word()?)?)?;
                address = self.emit.ptr_offset(address, member.offset);
                member.ty.clone()
            };
        }
        Ok(Values::from_slice(&[address]))
    }

    fn index(&mut self, inst: &mut Inst, address: Value, scale: u64) -> Result<Value> {
        let index = self.integer(inst)?;
        let index = self.emit.resize(index, Type::I64, true);
        Ok(self.emit.ptr_add(address, index, scale))
    }

    pub(super) fn pointer_operation(&mut self, mut inst: Inst, ty: &Ty) -> Result<Option<Values>> {
        let result = match inst.op {
            Op::PtrCastToGeneric | Op::GenericCastToPtr => self.pointer(&mut inst)?.address,
            Op::GenericCastToPtrExplicit => {
                let address = self.pointer(&mut inst)?.address;
                self.emit.pointer_if_in(space_of(inst.choice(StorageClass::from_u32)?)?, address)
            }
            Op::GenericPtrMemSemantics => {
                // A fence flag of OpenCL C, moved up by eight bits, is the same in SPIR-V.
                let args = [self.next_arg(&mut inst)?];
                let flags = self.builtin("get_fence", &args, Arg::shape(Num::UInt, 1), false)?;
                self.emit.binary_const(BinaryOp::Shl, flags[0], 8)
            }
            Op::PtrEqual | Op::PtrNotEqual => {
                let op = if inst.op == Op::PtrEqual { CompareOp::Eq } else { CompareOp::Ne };
                let a = self.pointer(&mut inst)?;
                let b = self.pointer(&mut inst)?;
                self.emit.compare(op, a.address, b.address)
            }
            Op::PtrDiff => {
                let a = self.pointer(&mut inst)?;
                let b = self.pointer(&mut inst)?;
                let [left, right] =
                    [a.address, b.address].map(|address| self.emit.reinterpret(address, Type::I64));
                let bytes = self.emit.binary(BinaryOp::Sub, left, right);
                let count = self.emit.binary_const(BinaryOp::SDiv, bytes, a.pointee.size);
                self.emit.resize(count, components(ty, is_integer)?.0.ir(), true)
            }
            Op::SizeOf => {
                let size = self.pointer(&mut inst)?.pointee.size;
                self.emit.constant(components(ty, is_integer)?.0.ir(), size)
            }
            _ => return Ok(None),
        };
        Ok(Some(Values::from_slice(&[result])))
    }
}
