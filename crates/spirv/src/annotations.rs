//! Names and decorations, which come before what they describe.

use crate::binary::{Id, Inst};
use crate::{Result, require};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, FPRoundingMode, FunctionParameterAttribute, LinkageType, Op};
use std::rc::Rc;

const MAX_ALIGN: u32 = 1 << 16;

/// The decorations of one id that matter to the translation.
#[derive(Clone, Default)]
pub struct Decorations {
    pub built_in: Option<BuiltIn>,
    pub linkage: Option<(Rc<str>, LinkageType)>,
    pub spec_id: Option<u32>,
    pub align: Option<u64>,
    pub rounding: Option<FPRoundingMode>,
    pub saturated: bool,
    pub packed: bool,
    pub by_value: bool,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

#[derive(Default)]
pub struct Annotations {
    names: FxHashMap<Id, String>,
    decorations: FxHashMap<Id, Decorations>,
}

impl Annotations {
    /// The id's name for people, or nothing.
    pub fn name(&self, id: Id) -> &str {
        self.names.get(&id).map_or("", String::as_str)
    }

    pub fn of(&self, id: Id) -> Decorations {
        self.decorations.get(&id).cloned().unwrap_or_default()
    }

    /// The alignment of a variable whose type has this one.
    pub fn align(&self, id: Id, natural: u64) -> u64 {
        natural.max(self.of(id).align.unwrap_or(1))
    }

    /// Reads `OpName`, `OpDecorate` or `OpGroupDecorate`.
    pub fn read(&mut self, mut inst: Inst) -> Result {
        let id = inst.word()?;
        match inst.op {
            Op::Name => drop(self.names.insert(id, inst.string()?)),
            Op::Decorate => self.decorations.entry(id).or_default().add(inst)?,
            _ => {
                let group = self.of(id);
                for &target in inst.rest() {
                    self.decorations.entry(target).or_default().merge(group.clone());
                }
            }
        }
        Ok(())
    }
}

impl Decorations {
    fn add(&mut self, mut inst: Inst) -> Result {
        match inst.choice(Decoration::from_u32)? {
            Decoration::BuiltIn => self.built_in = Some(inst.choice(BuiltIn::from_u32)?),
            Decoration::LinkageAttributes => {
                self.linkage = Some((inst.string()?.into(), inst.choice(LinkageType::from_u32)?));
            }
            Decoration::SpecId => self.spec_id = Some(inst.word()?),
            Decoration::Alignment => {
                let align = inst.word()?;
                require(align.is_power_of_two() && align <= MAX_ALIGN, "the alignment is invalid")?;
                self.align = Some(align.into());
            }
            Decoration::FPRoundingMode => {
                self.rounding = Some(inst.choice(FPRoundingMode::from_u32)?)
            }
            Decoration::SaturatedConversion => self.saturated = true,
            Decoration::CPacked => self.packed = true,
            Decoration::Restrict => self.is_restrict = true,
            Decoration::Volatile => self.is_volatile = true,
            Decoration::FuncParamAttr => match inst.choice(FunctionParameterAttribute::from_u32)? {
                FunctionParameterAttribute::ByVal => self.by_value = true,
                FunctionParameterAttribute::NoWrite => self.is_const = true,
                FunctionParameterAttribute::NoAlias => self.is_restrict = true,
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    fn merge(&mut self, group: Decorations) {
        self.built_in = self.built_in.or(group.built_in);
        self.linkage = self.linkage.take().or(group.linkage);
        self.align = self.align.or(group.align);
        self.rounding = self.rounding.or(group.rounding);
        self.saturated |= group.saturated;
        self.packed |= group.packed;
        self.by_value |= group.by_value;
        self.is_const |= group.is_const;
        self.is_restrict |= group.is_restrict;
        self.is_volatile |= group.is_volatile;
    }
}
