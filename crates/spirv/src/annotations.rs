//! Names and decorations, which come before what they describe. A decoration is honoured, known to
//! change no result, or refused.

use crate::binary::{Id, Inst};
use crate::{Result, require, unsupported};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, FPRoundingMode, FunctionParameterAttribute, LinkageType, Op};
use std::rc::Rc;

/// What the Khronos translator writes, against the specification, for some helpers of its own.
const INTERNAL_LINKAGE: u32 = 0x7fff_fffe;

/// The decorations of `SPV_INTEL_global_variable_decorations`, which Khronos's grammar lacks. All but the first
/// are about FPGAs.
const OLDER_HOST_ACCESS: u32 = 6147;
const OLDER_PLACEMENTS: [u32; 2] = [6148, 6149];

/// A number that an instruction gives itself, or by naming a constant.
#[derive(Clone, Copy)]
pub enum Number {
    Literal(u32),
    Constant(Id),
}

impl Number {
    pub fn read(inst: &mut Inst) -> Result<Number> {
        let names_ids = matches!(inst.op, Op::DecorateId | Op::ExecutionModeId);
        inst.word().map(if names_ids { Number::Constant } else { Number::Literal })
    }
}

/// The decorations of one id that matter to the translation.
#[derive(Clone, Default)]
pub struct Decorations {
    pub built_in: Option<BuiltIn>,
    pub linkage: Option<(Rc<str>, LinkageType)>,
    /// The host's name for a variable.
    pub host_name: Option<Rc<str>>,
    pub spec_id: Option<u32>,
    pub align: Option<Number>,
    pub max_byte_offset: Option<Number>,
    pub rounding: Option<FPRoundingMode>,
    pub saturated: bool,
    pub packed: bool,
    pub by_value: bool,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
    pub is_coherent: bool,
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

    /// Whether every access through this pointer must reach memory.
    pub fn is_watched(&self, id: Id) -> bool {
        self.decorations.get(&id).is_some_and(|of| of.is_volatile || of.is_coherent)
    }

    /// Reads `OpName`, or an instruction that decorates.
    pub fn read(&mut self, mut inst: Inst) -> Result {
        let id = inst.word()?;
        match inst.op {
            Op::Name => drop(self.names.insert(id, inst.string()?)),
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                self.decorations.entry(id).or_default().add(inst)?
            }
            Op::MemberDecorate | Op::MemberDecorateString => {
                let _member = inst.word()?;
                let mut decorations = Decorations::default();
                decorations.add(inst)?;
                decorations.check_for_member()?;
            }
            Op::GroupMemberDecorate => self.of(id).check_for_member()?,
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
        let decoration = |number| match number {
            OLDER_HOST_ACCESS => Some(Decoration::HostAccessINTEL),
            _ if OLDER_PLACEMENTS.contains(&number) => Some(Decoration::UserSemantic),
            _ => Decoration::from_u32(number),
        };
        match inst.choice(decoration)? {
            Decoration::HostAccessINTEL => {
                let _access = inst.word()?;
                self.host_name = Some(inst.string()?.into());
            }
            Decoration::BuiltIn => self.built_in = Some(inst.choice(BuiltIn::from_u32)?),
            Decoration::LinkageAttributes => {
                let name = inst.string()?.into();
                if inst.operands != [INTERNAL_LINKAGE] {
                    self.linkage = Some((name, inst.choice(LinkageType::from_u32)?));
                }
            }
            Decoration::SpecId => self.spec_id = Some(inst.word()?),
            Decoration::Alignment | Decoration::AlignmentId => {
                self.align = Some(Number::read(&mut inst)?)
            }
            Decoration::MaxByteOffset | Decoration::MaxByteOffsetId => {
                self.max_byte_offset = Some(Number::read(&mut inst)?)
            }
            Decoration::FPRoundingMode => {
                self.rounding = Some(inst.choice(FPRoundingMode::from_u32)?)
            }
            Decoration::SaturatedConversion => self.saturated = true,
            Decoration::CPacked => self.packed = true,
            Decoration::Restrict => self.is_restrict = true,
            Decoration::Volatile => self.is_volatile = true,
            Decoration::Coherent => self.is_coherent = true,
            Decoration::FuncParamAttr => match inst.choice(FunctionParameterAttribute::from_u32)? {
                FunctionParameterAttribute::ByVal => self.by_value = true,
                FunctionParameterAttribute::NoWrite => self.is_const = true,
                FunctionParameterAttribute::NoAlias => self.is_restrict = true,
                _ => {}
            },
            // Promises, permissions and notes.
            Decoration::Aliased
            | Decoration::AliasScopeINTEL
            | Decoration::NoAliasINTEL
            | Decoration::CacheControlLoadINTEL
            | Decoration::CacheControlStoreINTEL
            | Decoration::ReferencedIndirectlyINTEL
            | Decoration::Constant
            | Decoration::NonReadable
            | Decoration::NonWritable
            | Decoration::Uniform
            | Decoration::UniformId
            | Decoration::NoSignedWrap
            | Decoration::NoUnsignedWrap
            | Decoration::FPFastMathMode
            | Decoration::RelaxedPrecision
            | Decoration::UserSemantic => {}
            // No two instructions are ever contracted.
            Decoration::NoContraction => {}
            other => return unsupported(format!("the decoration {other:?} is not supported")),
        }
        Ok(())
    }

    fn check_for_member(&self) -> Result {
        let matters =
            self.is_volatile || self.is_coherent || self.built_in.is_some() || self.align.is_some();
        require(!matters, "this decoration is not supported on a member")
    }

    fn merge(&mut self, group: Decorations) {
        self.built_in = self.built_in.or(group.built_in);
        self.linkage = self.linkage.take().or(group.linkage);
        self.host_name = self.host_name.take().or(group.host_name);
        self.spec_id = self.spec_id.or(group.spec_id);
        self.align = self.align.or(group.align);
        self.max_byte_offset = self.max_byte_offset.or(group.max_byte_offset);
        self.rounding = self.rounding.or(group.rounding);
        self.saturated |= group.saturated;
        self.packed |= group.packed;
        self.by_value |= group.by_value;
        self.is_const |= group.is_const;
        self.is_restrict |= group.is_restrict;
        self.is_volatile |= group.is_volatile;
        self.is_coherent |= group.is_coherent;
    }
}
