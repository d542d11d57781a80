//! Where the values that cross barriers lie in memory.
//!
//! ```text
//! a thread's scratch   | frame of row 0 | frame of row 1 | ...
//! a frame              | private variables | saved: item areas, a lane each, and row areas |
//!                      ^ Env::Frame        ^ Env::Saved
//! ```
//!
//! The group's cells are a variable of the work-group function, at `Env::Cells`.

use cruller_ir::*;

/// The cell in which a region leaves the number of the next.
pub const NEXT_REGION: Area = Area::Group(0);

/// The size of a cell.
pub const CELL_BYTES: u64 = 8;

/// The address of an area that holds a `ty`, for the item whose surroundings `env` gives.
pub fn address(
    b: &mut Builder,
    area: Area,
    ty: Type,
    mut env: impl FnMut(&mut Builder, Env) -> Value,
) -> Value {
    let (start, offset) = match area {
        Area::Item(offset) => {
            let [saved, lane] = [Env::Saved, Env::Lane].map(|part| env(b, part));
            (b.ptr_add(saved, lane, ty.size()), offset.into())
        }
        Area::Row(offset) => (env(b, Env::Saved), offset.into()),
        Area::Group(cell) => (env(b, Env::Cells), CELL_BYTES * u64::from(cell)),
    };
    b.ptr_offset(start, offset as i64)
}

/// Makes stores and loads of the saves and restores of a region that runs one item at a time. What it
/// restores from the group's cells is read before the loop over the items, and so stays.
pub fn lower(func: &mut Function) {
    cruller_opt::edit::rewrite(func, |b, inst| match b.func.op(inst) {
        Op::Save(area) => {
            let value = b.func.args(inst)[0];
            let address = address(b, area, b.ty(value), Builder::env);
            b.store(address, value, Mem::SCRATCH);
            Some(inst)
        }
        Op::Restore(area @ (Area::Item(_) | Area::Row(_))) => {
            let address = address(b, area, b.ty(inst), Builder::env);
            Some(b.load(b.ty(inst), address, Mem::SCRATCH))
        }
        _ => None,
    });
}
