//! Accesses whose lanes are a constant distance apart, as in arrays of structs or vectors.
//!
//! Neighbouring fields are moved together, by wide accesses and shuffles.
//!
//! Needs: every lane is active.
//! Trap: nothing before the first lane's lowest field or after the last lane's highest is read,
//! and gaps are never written.

use super::Vectoriser;
use crate::shape::Shapes;
use cruller_ir::*;
use cruller_opt::edit::split_offset;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The most fields in a struct that is shuffled.
const MOST_FIELDS: i64 = 8;

/// Accesses of one type within one struct per lane, in program order, with their offsets.
type Bundle = Vec<(Value, i64)>;

/// The bundle of each access that has one.
#[derive(Debug, Default)]
pub struct Bundles {
    of: FxHashMap<Value, Rc<Bundle>>,
    /// The two halves of a bundle that is loaded, by its first member and row.
    loaded: FxHashMap<(Value, usize), [Value; 2]>,
}

fn accessed(func: &Function, inst: Value) -> Type {
    func.ty(*func.args(inst).get(1).unwrap_or(&inst))
}

fn bounds(bundle: &[(Value, i64)]) -> (i64, i64) {
    bundle
        .iter()
        .fold((i64::MAX, i64::MIN), |(low, high), member| (low.min(member.1), high.max(member.1)))
}

impl Bundles {
    /// Loads are moved up to the first of their bundle and stores down to the last, so a bundle
    /// ends at any access that could tell.
    pub fn find(&mut self, func: &Function, shapes: &Shapes, insts: &[Value]) {
        let mut open: Vec<(Value, Bundle)> = Vec::new();
        let mut storing = None;
        for &inst in insts.iter().filter(|&&inst| !func.op(inst).is_pure()) {
            let op = func.op(inst);
            let place = matches!(op, Op::Load(mem) | Op::Store(mem) if !mem.volatile)
                .then(|| split_offset(func, func.args(inst)[0]));
            let stores_to = place.map(|place| place.0).filter(|_| !op.is_load());
            if place.is_none() || stores_to != storing {
                self.close(func, shapes, &mut open);
            }
            storing = stores_to;
            let Some((base, offset)) = place else { continue };
            let (ty, step) = (accessed(func, inst), shapes.of(base).step().unwrap_or(0));
            let size = ty.size() as i64;
            let fits = |(other, bundle): &&mut (Value, Bundle)| {
                let (low, high) = bounds(bundle);
                let near = (offset.wrapping_sub(low)) % size == 0
                    && high.max(offset).abs_diff(low.min(offset)) < step as u64;
                *other == base
                    && accessed(func, bundle[0].0) == ty
                    && near
                    && shapes.of(bundle[0].0).rows == shapes.of(inst).rows
            };
            if let Some((_, bundle)) = open.iter_mut().rev().take(MOST_FIELDS as usize).find(fits) {
                bundle.push((inst, offset));
                continue;
            }
            if storing.is_some() {
                self.close(func, shapes, &mut open);
            }
            if step % size == 0 && (2..=MOST_FIELDS).contains(&(step / size)) {
                open.push((base, vec![(inst, offset)]));
            }
        }
        self.close(func, shapes, &mut open);
    }

    fn close(&mut self, func: &Function, shapes: &Shapes, open: &mut Vec<(Value, Bundle)>) {
        for (base, bundle) in open.drain(..) {
            let size = accessed(func, bundle[0].0).size() as i64;
            let fields = (shapes.of(base).step().unwrap_or(0) / size) as usize;
            let mut offsets: Vec<_> = bundle.iter().map(|member| member.1).collect();
            offsets.sort_unstable();
            offsets.dedup();
            // Narrow lanes are so many to a register that even one field is worth a shuffle.
            let worth_loading = 2 * offsets.len() >= fields || size < 4 && fields <= 4;
            if if func.op(bundle[0].0).is_load() { worth_loading } else { offsets.len() == fields }
            {
                let bundle = Rc::new(bundle);
                self.of.extend(bundle.iter().map(|member| (member.0, bundle.clone())));
            }
        }
    }
}

impl Vectoriser<'_> {
    pub(super) fn load_strided(&mut self, inst: Value, row: usize, step: i64, mem: Mem) -> Value {
        let (ty, address) = (self.src.ty(inst), self.src.args(inst)[0]);
        let first = self.first(address, row);
        let Some(bundle) = self.bundles.of.get(&inst).cloned() else {
            let lanes = (0..self.width).map(|lane| {
                let address = self.b.ptr_offset(first, step.wrapping_mul(lane.into()));
                self.b.load(ty, address, mem)
            });
            let lanes: Vec<_> = lanes.collect();
            return self.b.inst(Op::Build, self.wide(ty), &lanes);
        };
        let (size, (low, high), offset) =
            (ty.size() as i64, bounds(&bundle), split_offset(self.src, address).1);
        let (fields, half) = (step / size, i64::from(self.width / 2));
        // The second half starts early by the fields that the last lane does not touch.
        let untouched = fields - 1 - (high - low) / size;
        let [front, back] = *self.bundles.loaded.entry((bundle[0].0, row)).or_insert_with(|| {
            [0, half * step - untouched * size].map(|start| {
                let address = self.b.ptr_offset(first, low - offset + start);
                self.b.load(ty.with_lanes((half * fields) as u16), address, mem)
            })
        });
        let pick =
            |lane| lane * fields + (offset - low) / size + if lane < half { 0 } else { untouched };
        self.permute(front, back, (0..2 * half).map(|lane| pick(lane) as u64))
    }

    pub(super) fn store_strided(&mut self, inst: Value, row: usize, step: i64, mem: Mem) {
        let &[address, value] = self.src.args(inst) else { return };
        let first = self.first(address, row);
        let Some(bundle) = self.bundles.of.get(&inst).cloned() else {
            let vector = self.vector(value, row);
            for lane in 0..self.width {
                let (address, value) = (
                    self.b.ptr_offset(first, step.wrapping_mul(lane.into())),
                    self.lane(vector, lane),
                );
                self.b.store(address, value, mem);
            }
            return;
        };
        if bundle.last().is_some_and(|last| last.0 != inst) {
            return;
        }
        // The last store to a field wins.
        let by_offset: std::collections::BTreeMap<_, _> =
            bundle.iter().map(|&(member, offset)| (offset, member)).collect();
        let mut parts: Vec<_> =
            by_offset.values().map(|&member| self.vector(self.src.args(member)[1], row)).collect();
        let (fields, width) = (parts.len() as u64, u64::from(self.width));
        parts.resize(parts.len().next_power_of_two(), parts[0]);
        while parts.len() > 2 {
            let lanes = 2 * u64::from(self.b.ty(parts[0]).lanes);
            parts = parts.chunks(2).map(|pair| self.permute(pair[0], pair[1], 0..lanes)).collect();
        }
        let woven = self.permute(
            parts[0],
            parts[1],
            (0..fields * width).map(|at| at % fields * width + at / fields),
        );
        let start = self.b.ptr_offset(first, bounds(&bundle).0 - split_offset(self.src, address).1);
        self.b.store(start, woven, mem);
    }
}
