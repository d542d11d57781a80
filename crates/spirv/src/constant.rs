//! Constants, and the variables outside functions, whose addresses are constants.

use crate::annotations::Number;
use crate::binary::{Id, Inst};
use crate::body::Body;
use crate::program::Program;
use crate::types::{Kind, Ty, stored};
use crate::{OrFail, Result, fail, require, unsupported};
use cruller_front::Num;
use cruller_ir::{Global, GlobalId, InitPointer, Linkage, Space};
use spirv::{Op, SamplerAddressingMode, SamplerFilterMode};
use std::rc::Rc;

/// The furthest byte of a variable that an initial value can set.
const MAX_INITIAL_BYTES: u64 = 256 << 20;

const MAX_ALIGN: u64 = 1 << 16;

/// The longest chain of [`Deferred`] constants, which are translated by recursion.
const MAX_DEFERRED_DEPTH: u32 = 200;

/// One scalar of a constant.
#[derive(Clone, Copy, PartialEq)]
pub enum Leaf {
    Bits(u64),
    Address(GlobalId, u64),
}

pub struct Constant {
    pub ty: Ty,
    /// The first scalars; the rest are zero.
    pub leaves: Vec<Leaf>,
}

impl Constant {
    pub fn leaf(&self, index: usize) -> Leaf {
        self.leaves.get(index).copied().unwrap_or(Leaf::Bits(0))
    }
}

/// A constant that depends on where a variable lies, such as the low half of its address. That is
/// known only when the program runs, so each function that uses the constant computes it.
#[derive(Clone)]
pub struct Deferred<'b> {
    pub ty: Ty,
    /// What computes it, without the type and the id of its result.
    pub inst: Inst<'b>,
    depth: u32,
}

impl<'b> Program<'b> {
    fn constant(&self, id: Id) -> Result<Rc<Constant>> {
        let is_deferred = self.deferred.contains_key(&id);
        require(!is_deferred, "an operand is computed from an address, by more than an offset")?;
        self.constants.get(&id).cloned().or_fail("an operand is not a constant")
    }

    pub fn number(&self, number: Number) -> Result<u64> {
        match number {
            Number::Literal(value) => Ok(value.into()),
            Number::Constant(id) => self.integer_constant(id),
        }
    }

    /// The alignment of a variable whose type has this one.
    pub fn align(&self, id: Id, natural: u64) -> Result<u64> {
        let align = self.annotations.of(id).align.map_or(Ok(1), |align| self.number(align))?;
        require(align.is_power_of_two() && align <= MAX_ALIGN, "the alignment is invalid")?;
        Ok(natural.max(align))
    }

    pub fn integer_constant(&self, id: Id) -> Result<u64> {
        let constant = self.constant(id)?;
        match (&constant.ty.kind, constant.leaf(0)) {
            (Kind::Scalar(num), Leaf::Bits(bits)) if !num.is_float() => Ok(bits),
            _ => fail("an operand is not an integer constant"),
        }
    }

    pub fn declare_constant(&mut self, mut inst: Inst<'b>) -> Result {
        use Op::*;
        let is_scalar = matches!(
            inst.op,
            ConstantTrue
                | ConstantFalse
                | Constant
                | SpecConstantTrue
                | SpecConstantFalse
                | SpecConstant
        );
        let is_composite = matches!(inst.op, ConstantComposite | SpecConstantComposite);
        let is_address = matches!(inst.op, Variable | ConstantFunctionPointerINTEL);
        let is_other = matches!(inst.op, Undef | ConstantNull | ConstantSampler | SpecConstantOp);
        if !(is_scalar || is_composite || is_address || is_other) {
            return unsupported("it is not supported here");
        }
        let ty = self.ty(inst.word()?)?;
        let id = inst.word()?;
        let is_new = !self.constants.contains_key(&id) && !self.deferred.contains_key(&id);
        require(is_new, "its id is defined twice")?;
        if let Some(built_in) = self.annotations.of(id).built_in {
            require(inst.op == Variable, "only a variable can be a built-in")?;
            self.built_ins.insert(id, (built_in, ty));
            return Ok(());
        }
        let leaves = match inst.op {
            _ if is_scalar => self.scalar(inst, &ty, id)?,
            _ if is_composite && inst.operands.iter().any(|id| self.deferred.contains_key(id)) => {
                inst.operands.iter().try_for_each(|&part| self.check_declared(part))?;
                return self.defer(Inst { op: CompositeConstruct, ..inst }, ty, id);
            }
            _ if is_composite => self.composite(inst, &ty)?,
            ConstantSampler => Self::sampler(inst)?,
            SpecConstantOp => {
                inst.op = inst.choice(Op::from_u32)?;
                match self.computed(inst, &ty, id)? {
                    Some(leaves) => leaves,
                    None => return self.defer(inst, ty, id),
                }
            }
            Variable => self.variable(inst, &ty, id)?,
            ConstantFunctionPointerINTEL => {
                vec![Leaf::Address(self.function_address(inst.word()?), 0)]
            }
            _ => Vec::new(),
        };
        require(leaves.len() as u64 <= ty.leaves, "it does not have its type")?;
        self.constants.insert(id, Rc::new(self::Constant { ty, leaves }));
        Ok(())
    }

    fn check_declared(&self, id: Id) -> Result {
        if self.deferred.contains_key(&id) { Ok(()) } else { self.constant(id).map(drop) }
    }

    /// The operands of `inst` have been declared, so deferred constants form no cycle.
    fn defer(&mut self, inst: Inst<'b>, ty: Ty, id: Id) -> Result {
        let operands = inst.operands.iter().filter_map(|id| self.deferred.get(id));
        let depth = 1 + operands.map(|operand| operand.depth).max().unwrap_or(0);
        require(
            depth <= MAX_DEFERRED_DEPTH,
            "it ends too long a chain of operations on an address",
        )?;
        self.deferred.insert(id, Deferred { ty, inst, depth });
        Ok(())
    }

    fn scalar(&mut self, mut inst: Inst, ty: &Ty, id: Id) -> Result<Vec<Leaf>> {
        let Kind::Scalar(num) = ty.kind else {
            return fail("its type is not a scalar");
        };
        let mut bits = match inst.op {
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse => 0,
            _ => inst.literal(num.size())?,
        };
        if let Some(spec_id) = self.annotations.of(id).spec_id {
            self.spec_constants.push((spec_id, num.size() as usize));
            if let Some(&(_, given)) = self.spec_values.iter().rfind(|(id, _)| *id == spec_id) {
                bits = given;
            }
        }
        let bits = if num == Num::Bool { (bits != 0).into() } else { bits & num.ir().mask() };
        Ok(vec![Leaf::Bits(bits)])
    }

    fn composite(&mut self, mut inst: Inst, ty: &Ty) -> Result<Vec<Leaf>> {
        let mut leaves = Vec::new();
        for (index, &id) in (0..).zip(inst.rest()) {
            let part = self.constant(id)?;
            let element = ty.element(index)?;
            require(part.ty.leaves == element.ty.leaves, "an element does not have its type")?;
            if !part.leaves.is_empty() {
                self.spend((element.leaves.start + part.leaves.len() - leaves.len()) as u64)?;
                leaves.resize(element.leaves.start, Leaf::Bits(0));
                leaves.extend(&part.leaves);
            }
        }
        Ok(leaves)
    }

    /// A sampler has the bits of [`cruller_ir::ArgKind::Sampler`].
    fn sampler(mut inst: Inst) -> Result<Vec<Leaf>> {
        let addressing = inst.choice(SamplerAddressingMode::from_u32)? as u64;
        let is_normalised = inst.word()? != 0;
        let filter = inst.choice(SamplerFilterMode::from_u32)? as u64;
        Ok(vec![Leaf::Bits(addressing << 1 | u64::from(is_normalised) | 0x10 << filter)])
    }

    /// The scalars of an `OpSpecConstantOp`, unless it must be [`Deferred`].
    fn computed(&mut self, inst: Inst, ty: &Ty, id: Id) -> Result<Option<Vec<Leaf>>> {
        match self.byte_offset(inst, ty) {
            Some(address) => Ok(Some(vec![address])),
            None => Body::evaluate(self, inst, ty, id),
        }
    }

    /// The address that an access chain means, if it is one that counts in bytes.
    ///
    /// For `&table[2]` in an initialiser, Clang 22 and llvm-spirv 19 write the indices `0, 8` on the
    /// type of `table`, with a pointer to bytes as the result. No valid chain is like that, unless it
    /// indexes bytes: it would give a pointer to the element, and name a struct's member in 32 bits.
    fn byte_offset(&self, inst: Inst, result: &Ty) -> Option<Leaf> {
        let (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, &[base, element, index]) =
            (inst.op, inst.operands)
        else {
            return None;
        };
        let base = self.constants.get(&base)?;
        let (Leaf::Address(global, start), Ok(0), Ok(bytes)) =
            (base.leaf(0), self.integer_constant(element), self.integer_constant(index))
        else {
            return None;
        };
        let gives_bytes = self.pointee(result).ok()?.num() == Some((Num::UChar, 1));
        let counts_bytes = gives_bytes && self.constants[&index].ty.size == 8;
        counts_bytes.then(|| Leaf::Address(global, start.wrapping_add(bytes)))
    }

    fn variable(&mut self, mut inst: Inst, ty: &Ty, id: Id) -> Result<Vec<Leaf>> {
        let content = self.pointee(ty)?;
        let (name, linkage) = self.symbol(id);
        let Some(space @ (Space::Global | Space::Constant | Space::Local)) = ty.space() else {
            return fail("a variable outside functions must be global, constant or local");
        };
        let align = self.align(id, content.align)?;
        let mut global = Global {
            name,
            linkage,
            space,
            size: content.size,
            align,
            init: Vec::new(),
            pointers: Vec::new(),
        };
        let _storage_class = inst.word()?;
        if let Some(initializer) =
            inst.optional().filter(|_| space != Space::Local && linkage != Linkage::Imported)
        {
            self.initialize(&mut global, &*self.constant(initializer)?)?;
        }
        let global = self.module.globals.push(global);
        let host_name = self.annotations.of(id).host_name;
        self.module.host_variables.extend(host_name.map(|name| (name.to_string(), global)));
        Ok(vec![Leaf::Address(global, 0)])
    }

    /// The variable whose address stands for a function, which may be declared later.
    fn function_address(&mut self, function: Id) -> GlobalId {
        let (name, linkage) = self.symbol(function);
        let variable = Global {
            name: format!("&{name}"),
            linkage: if linkage == Linkage::Internal { linkage } else { Linkage::Shared },
            space: Space::Global,
            size: 1,
            align: 1,
            init: Vec::new(),
            pointers: Vec::new(),
        };
        *self.addresses.entry(function).or_insert_with(|| self.module.globals.push(variable))
    }

    fn initialize(&mut self, global: &mut Global, value: &Constant) -> Result {
        // Clang sometimes declares a variable with the type of its first element.
        global.size = global.size.max(value.ty.size);
        if value.leaves.is_empty() {
            return Ok(());
        }
        self.spend(value.ty.leaves)?;
        require(value.ty.size <= MAX_INITIAL_BYTES, "its initial value is too large")?;
        global.init = vec![0; value.ty.size as usize];
        let mut index = 0;
        value.ty.each_leaf(0, &mut |at, ty| {
            let size = stored(ty).size() as usize;
            match value.leaf(index) {
                Leaf::Bits(bits) => {
                    global.init[at as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size])
                }
                Leaf::Address(target, offset) => {
                    global.pointers.push(InitPointer { at, target, addend: offset as i64 })
                }
            }
            index += 1;
        });
        Ok(())
    }
}
