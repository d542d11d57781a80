//! Storage allocation for the values that cross barriers.

use super::live::Keep;
use cruller_ir::cfg::Cfg;
use cruller_ir::*;
use rustc_hash::FxHashMap;

/// The type in which a value of type `ty` is saved.
fn stored_type(ty: Type) -> Type {
    if ty.is_bool() { Type::I32 } else { ty }
}

pub fn save(b: &mut Builder, area: Area, value: Value) {
    let stored = b.cast(CastOp::SExt, stored_type(b.ty(value)), value);
    b.inst(Op::Save(area), Type::VOID, &[stored]);
}

pub fn restore(b: &mut Builder, area: Area, ty: Type) -> Value {
    let stored = b.inst(Op::Restore(area), stored_type(ty), &[]);
    if ty.is_bool() { b.compare_const(CompareOp::Ne, stored, 0) } else { stored }
}

/// The areas that have been given out.
#[derive(Clone, Copy, Debug)]
pub struct Areas {
    width: u16,
    /// The size of what a row of lanes saves.
    pub saved_bytes: u64,
    /// The number of the group's cells.
    pub cells: u32,
}

impl Areas {
    /// The first cell is [`crate::saved::NEXT_REGION`].
    pub fn new(width: u16) -> Areas {
        Areas { width, saved_bytes: 0, cells: 1 }
    }

    pub fn per_item(&mut self, ty: Type) -> Area {
        Area::Item(self.reserve(stored_type(ty).size() * u64::from(self.width)))
    }

    fn allocate(&mut self, ty: Type, keep: Keep) -> Area {
        match keep {
            Keep::PerGroup => {
                self.cells += 1;
                Area::Group(self.cells - 1)
            }
            Keep::PerRow(_) => Area::Row(self.reserve(stored_type(ty).size())),
            Keep::PerItem | Keep::Recompute => self.per_item(ty),
        }
    }

    fn reserve(&mut self, size: u64) -> u32 {
        let offset = self.saved_bytes.next_multiple_of(size.min(64));
        self.saved_bytes = offset + size;
        offset.try_into().expect("a function has too few values to save gigabytes")
    }
}

/// Coalescing: gives one area to the values that block parameters join into a web, so that a variable
/// which a loop carries past a barrier stays where it is.
pub struct Webs {
    /// For each value, the one that stands for its web.
    leaders: Vec<usize>,
    /// The areas of each web's values that are kept in some way. Several may be live at one barrier.
    areas: FxHashMap<(usize, Keep), Vec<Area>>,
}

impl Webs {
    /// By union-find.
    pub fn new(func: &Function, cfg: &Cfg) -> Webs {
        fn find(parents: &mut [usize], mut at: usize) -> usize {
            while parents[at] != at {
                parents[at] = parents[parents[at]];
                at = parents[at];
            }
            at
        }
        let mut parents: Vec<_> = (0..func.values.len()).collect();
        for edge in cfg.order.iter().flat_map(|&block| func.blocks[block].exit.edges()) {
            let passed = func.blocks[edge.to].params.iter().zip(&edge.args);
            for (param, arg) in passed.filter(|(_, arg)| !func.op(**arg).is_unplaced()) {
                let joined = find(&mut parents, param.index());
                parents[joined] = find(&mut parents, arg.index());
            }
        }
        let leaders = (0..parents.len()).map(|at| find(&mut parents, at)).collect();
        Webs { leaders, areas: FxHashMap::default() }
    }

    /// An area for each of the values that one barrier keeps.
    pub fn assign(
        &mut self,
        func: &Function,
        kept: &[(Value, Keep)],
        areas: &mut Areas,
    ) -> Vec<Area> {
        let mut taken = FxHashMap::<(usize, Keep), usize>::default();
        let assign = |&(value, keep): &(Value, Keep)| {
            let web = (self.leaders[value.index()], keep);
            let own = self.areas.entry(web).or_default();
            let taken = taken.entry(web).or_default();
            if *taken == own.len() {
                own.push(areas.allocate(func.ty(value), keep));
            }
            *taken += 1;
            own[*taken - 1]
        };
        kept.iter().map(assign).collect()
    }
}
