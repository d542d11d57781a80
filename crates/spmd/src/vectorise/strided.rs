//! Accesses to arrays of structs or vectors.
//!
//! Trap: nothing before the first lane's lowest field or after the last lane's highest is read,
//! and gaps are never written.

use super::{Active, Vectoriser};
use crate::bundles::{Bundle, TUPLE_BYTES};
use cruller_ir::*;
use cruller_opt::edit::split_offset;

impl Vectoriser<'_> {
    /// The address of each lane, `offset` bytes on. Needs: some lane is active, and the inactive
    /// ones get its address.
    pub(super) fn lane_addresses(
        &mut self,
        address: Value,
        row: usize,
        active: Active,
        offset: i64,
    ) -> Vec<Value> {
        if let (Some(step), None) = (self.shapes.of(address).step(), active.lanes) {
            let first = self.first(address, row);
            return (0..self.width)
                .map(|lane| {
                    self.b.ptr_offset(first, step.wrapping_mul(lane.into()).wrapping_add(offset))
                })
                .collect();
        }
        let addresses = self.addresses(address, row);
        let indices = self.fill_inactive(addresses.indices, active);
        let lanes = self.lanes_of(indices).into_iter().map(|index| {
            let address = addresses.at(self.b, index);
            self.b.ptr_offset(address, offset)
        });
        lanes.collect()
    }

    fn concatenate(&mut self, mut parts: Vec<Value>) -> Value {
        parts.resize(parts.len().next_power_of_two(), parts[0]);
        while parts.len() > 1 {
            let lanes = 2 * u64::from(self.b.ty(parts[0]).lanes);
            parts = parts.chunks(2).map(|pair| self.permute(pair[0], pair[1], 0..lanes)).collect();
        }
        parts[0]
    }

    /// Transposes each square block of as many lanes as there are vectors.
    fn transpose(&mut self, mut vectors: Vec<Value>) -> Vec<Value> {
        let (count, width) = (vectors.len() as u64, u64::from(self.width));
        for _ in 0..count.ilog2() {
            let woven = (0..count).map(|index| {
                let pick = |lane| {
                    lane - lane % count
                        + index % 2 * (count / 2)
                        + lane % count / 2
                        + lane % 2 * width
                };
                self.permute(
                    vectors[index as usize / 2],
                    vectors[(index + count) as usize / 2],
                    (0..width).map(pick),
                )
            });
            vectors = woven.collect();
        }
        vectors
    }

    pub(super) fn load_bundled(
        &mut self,
        inst: Value,
        bundle: &Bundle,
        row: usize,
        mem: Mem,
        active: Active,
    ) -> Value {
        let (ty, (base, offset)) =
            (self.src.ty(inst), split_offset(self.src, self.src.args(inst)[0]));
        let key = (bundle.members[0].0, row);
        if inst == key.0 {
            let fields = if bundle.is_tuple {
                self.load_tuples(base, bundle.low, ty, row, mem, active)
            } else {
                self.load_structs(base, bundle, ty, row, mem)
            };
            self.fields.insert(key, fields);
        }
        self.fields[&key][((offset - bundle.low) / ty.size() as i64) as usize]
    }

    fn load_tuples(
        &mut self,
        base: Value,
        offset: i64,
        ty: Type,
        row: usize,
        mem: Mem,
        active: Active,
    ) -> Vec<Value> {
        let (count, width) = ((TUPLE_BYTES / ty.size() as i64) as u16, self.width);
        let all = self.if_live(active, ty.with_lanes(count * width), |this| {
            let addresses = this.lane_addresses(base, row, active, offset);
            let order = (0..count).flat_map(|first| (first..width).step_by(count.into()));
            let tuples = order
                .map(|lane| this.b.load(ty.with_lanes(count), addresses[usize::from(lane)], mem))
                .collect();
            Some(this.concatenate(tuples))
        });
        let vectors =
            all.into_iter().flat_map(|all| (0..count).map(move |index| (all, index * width)));
        let vectors = vectors.map(|(all, start)| self.part(all, start, width)).collect();
        self.transpose(vectors)
    }

    fn load_structs(
        &mut self,
        base: Value,
        bundle: &Bundle,
        ty: Type,
        row: usize,
        mem: Mem,
    ) -> Vec<Value> {
        let (first, size, step) =
            (self.first(base, row), ty.size() as i64, self.shapes.of(base).step().unwrap_or(0));
        let (fields, touched, half) =
            (step / size, (bundle.high - bundle.low) / size + 1, i64::from(self.width / 2));
        // The second half starts early by the fields that the last lane does not touch.
        let [front, back] = [0, half * step - (fields - touched) * size].map(|start| {
            let address = self.b.ptr_offset(first, bundle.low + start);
            self.b.load(ty.with_lanes((half * fields) as u16), address, mem)
        });
        let pick = |lane, field| {
            (lane * fields + field + if lane < half { 0 } else { fields - touched }) as u64
        };
        (0..touched)
            .map(|field| self.permute(front, back, (0..2 * half).map(|lane| pick(lane, field))))
            .collect()
    }

    /// Stores the whole bundle, if this is its last member.
    pub(super) fn store_bundled(
        &mut self,
        inst: Value,
        bundle: &Bundle,
        row: usize,
        mem: Mem,
        active: Active,
    ) {
        if bundle.members.last().is_some_and(|last| last.0 != inst) {
            return;
        }
        let base = split_offset(self.src, self.src.args(inst)[0]).0;
        let mut members = bundle.members.clone();
        members.sort_by_key(|member| member.1);
        let fields: Vec<_> =
            members.iter().map(|member| self.vector(self.src.args(member.0)[1], row)).collect();
        let (count, width) = (fields.len() as u16, self.width);
        if !bundle.is_tuple {
            let (all, first) = (self.concatenate(fields), self.first(base, row));
            let woven = self.permute(
                all,
                all,
                (0..count * width).map(|at| u64::from(at % count * width + at / count)),
            );
            let start = self.b.ptr_offset(first, bundle.low);
            return self.b.store(start, woven, mem);
        }
        self.if_live(active, Type::VOID, |this| {
            let fields = fields.iter().map(|&field| this.fill_inactive(field, active)).collect();
            let vectors = this.transpose(fields);
            for (lane, address) in (0..).zip(this.lane_addresses(base, row, active, bundle.low)) {
                let tuple =
                    this.part(vectors[usize::from(lane % count)], lane - lane % count, count);
                this.b.store(address, tuple, mem);
            }
            None
        });
    }
}
