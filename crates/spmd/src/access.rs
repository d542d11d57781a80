//! Classifies each memory access of a tile. The vectoriser, the cost model and `cruller explain` all go
//! by this one answer.

pub use crate::bundles::Block;
use crate::bundles::{self, Bundle};
use crate::item::Item;
use crate::report::Note;
use crate::shape::Shapes;
use crate::speculate::Likely;
use cruller_ir::*;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// How the addresses of a row's lanes lie.
#[derive(Clone, Debug)]
pub enum Pattern {
    /// All have one address.
    Uniform,
    Consecutive,
    /// Consecutive, from the last lane to the first.
    Reversed,
    /// This many bytes apart.
    Strided(i64),
    /// It moves together with its neighbouring fields.
    Bundled(Rc<Bundle>),
    /// They probably have this step, which is 0 or the size of a lane. A test finds out each time.
    Tested(i64),
    Irregular,
}

/// The pattern of each load, store, save and restore in a block.
pub type Patterns = FxHashMap<Value, Pattern>;

pub fn classify(
    func: &Function,
    shapes: &Shapes,
    likely: &Likely,
    block: Block,
    item: &Item,
) -> Patterns {
    let mut bundles =
        bundles::find(func, shapes, block, item.objects(), item.context.target.vectors);
    let pattern = |&inst: &Value| {
        let pattern = match func.op(inst) {
            Op::Save(Area::Item(_)) | Op::Restore(Area::Item(_)) => Pattern::Consecutive,
            Op::Save(_) | Op::Restore(Area::Row(_)) => Pattern::Uniform,
            Op::Load(_) | Op::Store(_) => match bundles.remove(&inst) {
                Some(bundle) => Pattern::Bundled(bundle),
                None => by_address(func, shapes, likely, inst),
            },
            _ => return None,
        };
        Some((inst, pattern))
    };
    block.insts.iter().filter_map(pattern).collect()
}

fn by_address(func: &Function, shapes: &Shapes, likely: &Likely, inst: Value) -> Pattern {
    let address = func.args(inst)[0];
    let size = func.accessed_type(inst).size() as i64;
    match (shapes.of(address).step(), likely.step(shapes, address)) {
        (Some(0), _) => Pattern::Uniform,
        (Some(step), _) if step == size => Pattern::Consecutive,
        (Some(step), _) if step == -size => Pattern::Reversed,
        (Some(step), _) => Pattern::Strided(step),
        (None, Some(step)) if step == size || step == 0 && func.op(inst).is_load() => {
            Pattern::Tested(step)
        }
        (None, _) => Pattern::Irregular,
    }
}

impl Pattern {
    pub fn note(&self, store: bool) -> Note {
        match *self {
            Pattern::Uniform => Note::Uniform { store },
            Pattern::Consecutive | Pattern::Reversed => Note::Consecutive { store },
            Pattern::Strided(bytes) => Note::Strided { store, bytes },
            Pattern::Bundled(_) => Note::Bundled { store },
            Pattern::Tested(0) => Note::TestedUniform,
            Pattern::Tested(_) => Note::Tested { store },
            Pattern::Irregular if store => Note::Scatter,
            Pattern::Irregular => Note::Gather,
        }
    }
}
