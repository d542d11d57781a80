//! Constants, and the variables outside functions, whose addresses are constants.

use crate::binary::{Id, Inst};
use crate::body::Body;
use crate::program::Program;
use crate::types::{Kind, Ty, stored};
use crate::{OrFail, Result, fail, require};
use cruller_front::Num;
use cruller_ir::{Global, GlobalId, InitPointer, Linkage, Space};
use spirv::{Op, SamplerAddressingMode, SamplerFilterMode};
use std::rc::Rc;

/// The furthest byte of a variable that an initial value can set.
const MAX_INITIAL_BYTES: u64 = 256 << 20;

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

impl Program<'_> {
    fn constant(&self, id: Id) -> Result<Rc<Constant>> {
        self.constants.get(&id).cloned().or_fail("an operand is not a constant")
    }

    pub fn integer_constant(&self, id: Id) -> Result<u64> {
        let constant = self.constant(id)?;
        match (&constant.ty.kind, constant.leaf(0)) {
            (Kind::Scalar(num), Leaf::Bits(bits)) if !num.is_float() => Ok(bits),
            _ => fail("an operand is not an integer constant"),
        }
    }

    pub fn declare_constant(&mut self, mut inst: Inst) -> Result {
        use Op::*;
        let read = match inst.op {
            Undef | ConstantNull => |_: &mut Self, _: Inst, _: &Ty, _: Id| Ok(Vec::new()),
            ConstantTrue | ConstantFalse | Constant => Self::scalar,
            SpecConstantTrue | SpecConstantFalse | SpecConstant => Self::scalar,
            ConstantComposite | SpecConstantComposite => Self::composite,
            ConstantSampler => Self::sampler,
            SpecConstantOp => Self::computed,
            Variable => Self::variable,
            _ => return fail("it is not supported here"),
        };
        let (ty, id) = (self.ty(inst.word()?)?, inst.word()?);
        if let Some(built_in) = self.annotations.of(id).built_in {
            self.built_ins.insert(id, (built_in, ty));
            return Ok(());
        }
        let leaves = read(self, inst, &ty, id)?;
        require(leaves.len() as u64 <= ty.leaves, "it does not have its type")?;
        let earlier = self.constants.insert(id, Rc::new(self::Constant { ty, leaves }));
        require(earlier.is_none(), "its id is defined twice")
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

    fn composite(&mut self, mut inst: Inst, ty: &Ty, _: Id) -> Result<Vec<Leaf>> {
        let mut leaves = Vec::new();
        for (index, &id) in (0..).zip(inst.rest()) {
            let (part, element) = (self.constant(id)?, ty.element(index)?);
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
    fn sampler(&mut self, mut inst: Inst, _: &Ty, _: Id) -> Result<Vec<Leaf>> {
        let addressing = inst.choice(SamplerAddressingMode::from_u32)? as u64;
        let is_normalised = inst.word()? != 0;
        let filter = inst.choice(SamplerFilterMode::from_u32)? as u64;
        Ok(vec![Leaf::Bits(addressing << 1 | u64::from(is_normalised) | 0x10 << filter)])
    }

    fn computed(&mut self, mut inst: Inst, ty: &Ty, id: Id) -> Result<Vec<Leaf>> {
        inst.op = inst.choice(Op::from_u32)?;
        Body::evaluate(self, inst, ty, id)
    }

    fn variable(&mut self, mut inst: Inst, ty: &Ty, id: Id) -> Result<Vec<Leaf>> {
        let (content, (name, linkage)) = (self.pointee(ty)?, self.symbol(id));
        let Some(space @ (Space::Global | Space::Constant | Space::Local)) = ty.space() else {
            return fail("a variable outside functions must be global, constant or local");
        };
        let align = self.annotations.align(id, content.align);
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
        Ok(vec![Leaf::Address(self.module.globals.push(global), 0)])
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
