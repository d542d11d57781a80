//! What each name means, block by block, and the names that the language predefines.

use super::Checker;
use crate::ast::{Declaration, Var};
use crate::diagnostics::{Reported, Result};
use crate::names::{Name, NameMap};
use crate::options::Dialect;
use crate::source::Span;
use crate::types::{Record, Ty};
use cruller_front::{Base, Num, Opaque};
use cruller_ir::{Access, ImageKind};

/// The meaning of an ordinary identifier.
#[derive(Clone, Copy, Default)]
pub enum Binding<'a> {
    /// It has not been looked up among the predefined names yet.
    #[default]
    Unknown,
    None,
    /// An error about it is in the log, so its uses fail without another.
    Faulty(Reported),
    Var(&'a Var<'a>),
    Function,
    Typedef(&'a Ty<'a>),
    Enumerator(Num, u64),
}

/// The meaning of a name after `struct`, `union` or `enum`.
#[derive(Clone, Copy)]
pub enum Tag<'a> {
    Record(&'a Record<'a>),
    /// The type, and whether the enumerators have been given.
    Enum(Ty<'a>, bool),
}

#[derive(Clone, Copy, Default)]
struct Entry<T> {
    meaning: T,
    /// The depth of the block that declared it: 0 at file scope.
    depth: usize,
    /// Position 0 for what is predefined.
    span: Span,
}

enum Hidden<'a> {
    Ordinary(Name, Entry<Binding<'a>>),
    Tag(Name, Entry<Option<Tag<'a>>>),
}

/// The visible declarations, and those that they hide.
#[derive(Default)]
pub struct Scopes<'a> {
    ordinary: NameMap<Entry<Binding<'a>>>,
    tags: NameMap<Entry<Option<Tag<'a>>>>,
    hidden: Vec<Hidden<'a>>,
    /// The length of `hidden` where each open block began.
    blocks: Vec<usize>,
}

impl<'a> Scopes<'a> {
    pub fn depth(&self) -> usize {
        self.blocks.len()
    }

    pub fn enter(&mut self) {
        self.blocks.push(self.hidden.len());
    }

    pub fn leave(&mut self, end: Span) {
        let start = self.blocks.pop().expect("a block is open");
        for hidden in self.hidden.drain(start..).rev() {
            match hidden {
                Hidden::Ordinary(name, entry) => {
                    if let Binding::Var(var) = self.ordinary.set(name, entry).meaning {
                        var.scope_end.set(end);
                    }
                }
                Hidden::Tag(name, entry) => drop(self.tags.set(name, entry)),
            }
        }
    }

    /// Where the name that is visible was declared.
    pub fn declared_at(&self, name: Name) -> Span {
        self.ordinary.get(name).span
    }

    /// The depth of the block that declared the name that is visible.
    pub fn depth_of(&self, name: Name) -> usize {
        self.ordinary.get(name).depth
    }

    /// The tag's meaning, and whether the innermost block gave it.
    pub fn tag(&self, name: Name) -> Option<(Tag<'a>, bool)> {
        let entry = self.tags.get(name);
        entry.meaning.map(|tag| (tag, entry.depth == self.depth()))
    }

    pub fn set_tag(&mut self, name: Name, tag: Tag<'a>, span: Span) {
        let old = self.tags.set(name, Entry { meaning: Some(tag), depth: self.depth(), span });
        if self.depth() > 0 {
            self.hidden.push(Hidden::Tag(name, old));
        }
    }
}

impl<'a> Checker<'_, 'a> {
    pub fn lookup(&mut self, name: Name) -> Binding<'a> {
        let known = self.scopes.ordinary.get(name).meaning;
        if !matches!(known, Binding::Unknown) {
            return known;
        }
        let text = self.unit.names.text(name);
        let meaning = match (predefined_type(text, self.unit.dialect), predefined_enumerator(text))
        {
            (Some(ty), _) => Binding::Typedef(self.keep(ty)),
            (_, Some(value)) => Binding::Enumerator(Num::Int, value),
            _ => Binding::None,
        };
        self.scopes.ordinary.set(name, Entry { meaning, ..Entry::default() });
        meaning
    }

    /// Changes the meaning of a name that the innermost block has declared.
    pub fn rebind(&mut self, name: Name, meaning: Binding<'a>) {
        self.scopes.ordinary.set(name, Entry { meaning, ..self.scopes.ordinary.get(name) });
    }

    pub fn declare_typedef(&mut self, declaration: &Declaration<'a>) -> Result {
        let mut ty = declaration.ty;
        let align = declaration.attributes.align.map(|align| align.ilog2() as u8);
        ty.quals.align_log2 = align.or(ty.quals.align_log2);
        self.bind(declaration.name, Binding::Typedef(self.keep(ty)), declaration.span)
    }

    /// Declares a name in the innermost block. What is predefined may be declared anew.
    pub fn bind(&mut self, name: Name, meaning: Binding<'a>, span: Span) -> Result {
        if name == Name::NONE {
            return Ok(());
        }
        let depth = self.scopes.depth();
        let old = self.scopes.ordinary.set(name, Entry { meaning, depth, span });
        if depth > 0 {
            self.scopes.hidden.push(Hidden::Ordinary(name, old));
        }
        let agrees = match (old.meaning, meaning) {
            (Binding::Function, Binding::Function)
            | (Binding::Faulty(_), _)
            | (_, Binding::Faulty(_)) => true,
            (Binding::Var(old), Binding::Var(new)) => std::ptr::eq(old, new),
            (Binding::Typedef(old), Binding::Typedef(new)) => old == new,
            _ => false,
        };
        if agrees || old.depth != depth || old.span.at == 0 {
            return Ok(());
        }
        let text = format!("'{}' is declared twice", self.unit.names.text(name));
        Err(self.unit.diagnostics.conflict(span, text, old.span))
    }
}

fn predefined_type<'a>(name: &str, dialect: Dialect) -> Option<Ty<'a>> {
    if let Some(opaque) = Opaque::ALL.into_iter().find(|opaque| opaque.name() == name) {
        let is_there = match opaque {
            Opaque::Pipe => dialect.is_library,
            Opaque::Reservation => dialect.pipes,
            _ => dialect.blocks,
        };
        return is_there.then(|| opaque.into());
    }
    if let Some(operand) = name.strip_prefix("atomic_").filter(|_| dialect.version >= 200) {
        let num =
            if operand == "flag" { Num::Int } else { Ty::numeric_named(operand)?.scalar()? };
        return (num.size() >= 4).then(|| Base::Atomic(num).into());
    }
    if name.starts_with("image") {
        use ImageKind::*;
        let mut kinds = [D1, D1Array, D1Buffer, D2, D2Array, D2Depth, D2ArrayDepth, D3].into_iter();
        let kind = kinds.find(|&kind| Base::image_name(kind) == name)?;
        return Some(Base::Image(kind, Access::ReadOnly).into());
    }
    match name {
        "sampler_t" => Some(Base::Sampler.into()),
        "event_t" => Some(Base::Event.into()),
        "kernel_enqueue_flags_t" | "clk_profiling_info" if dialect.blocks => Some(Num::Int.into()),
        "__int128_t" => Some(Num::LongLong.into()),
        "__uint128_t" => Some(Num::ULongLong.into()),
        "cl_mem_fence_flags" | "memory_order" | "memory_scope" => Some(Num::UInt.into()),
        _ => Ty::numeric_named(name),
    }
}

fn predefined_enumerator(name: &str) -> Option<u64> {
    Some(match name.strip_prefix("memory_")? {
        "order_relaxed" | "scope_work_item" => 0,
        "scope_work_group" => 1,
        "order_acquire" | "scope_device" => 2,
        "order_release" | "scope_all_svm_devices" | "scope_all_devices" => 3,
        "order_acq_rel" | "scope_sub_group" => 4,
        "order_seq_cst" => 5,
        _ => return None,
    })
}
