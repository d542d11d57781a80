//! Alias analysis: whether two accesses of one work-item may touch the same byte.
//!
//! They are apart if they have one base and different offsets, or lie in different address spaces or
//! [objects](crate::provenance).
//!
//! Trap: a base is one address only within one iteration of the loops that change it.

use crate::provenance::{Object, Objects};
use cruller_ir::*;

/// The bytes that an access touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub base: Value,
    pub offset: i64,
    pub ty: Type,
    pub space: Space,
    pub object: Object,
}

impl Place {
    /// The offset of its end.
    pub fn end(&self) -> i64 {
        self.offset.saturating_add(self.ty.size() as i64 * i64::from(self.ty.lanes))
    }

    pub fn is_same(&self, other: &Place) -> bool {
        (self.base, self.offset, self.ty) == (other.base, other.offset, other.ty)
    }
}

impl Objects<'_> {
    /// The place of a load or store that is not volatile.
    pub fn place_of(&self, func: &Function, access: Value) -> Option<Place> {
        let (Op::Load(mem) | Op::Store(mem)) = func.op(access) else { return None };
        let ty = func.accessed_type(access);
        (!mem.volatile).then(|| self.place_at(func, func.args(access)[0], ty, mem.space))
    }

    /// The object is known only if offsets alone lead to it. [`crate::provenance`] sees further.
    pub fn place_at(&self, func: &Function, address: Value, ty: Type, space: Space) -> Place {
        let (base, offset) = split_offset(func, address);
        let start = root(func, base);
        let object = match func.op(start) {
            Op::SlotAddr(slot) => Object::Slot(slot),
            Op::GlobalAddr(id) => Object::Global(id),
            // Parameters are numbered in a row wherever a function was copied, which spares a search.
            _ => {
                let index = start.index().wrapping_sub(self.first_param(func));
                let is_param = index < self.params.len() && func.param(index) == start;
                if is_param { Object::Param(index) } else { Object::Any }
            }
        };
        Place { base, offset, ty, space, object }
    }

    fn first_param(&self, func: &Function) -> usize {
        func.blocks[func.entry()].params.first().map_or(0, |param| param.index())
    }

    pub fn may_overlap(&self, a: &Place, b: &Place) -> bool {
        if a.base == b.base {
            return a.end() > b.offset && b.end() > a.offset;
        }
        self.may_share_object(a, b)
    }

    /// The same, whatever their bases come to.
    pub fn may_share_object(&self, a: &Place, b: &Place) -> bool {
        let is_generic = a.space == Space::Generic || b.space == Space::Generic;
        (is_generic || a.space == b.space) && self.may_alias(a.object, b.object)
    }

    /// Whether two pointers may point into one object.
    pub fn may_alias(&self, a: Object, b: Object) -> bool {
        let is_apart = |index: usize| match self.params.get(index) {
            Some(ArgKind::Pointer(Space::Global | Space::Constant)) => {
                self.facts.args.get(index) == Some(&ArgFact::Distinct)
            }
            kind => kind.is_some(),
        };
        match (a, b) {
            (Object::Any, _) | (_, Object::Any) => true,
            (Object::Param(a), Object::Param(b)) => a == b || !is_apart(a) && !is_apart(b),
            _ => a == b,
        }
    }
}
