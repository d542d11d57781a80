//! Loads and stores.
//!
//! Traps: an inactive lane must not fault, and must not write global memory even with its old
//! value, since another group may be storing there. Private and local memory belong to this
//! thread and have margins, so there inactive lanes may do both.

use super::{Active, Vectoriser};
use crate::report::Note;
use cruller_ir::*;
use cruller_opt::edit::root;

const LINE_BYTES: u64 = 64;
const PAGE_BYTES: u64 = 4096;

/// The addresses of a row: `base + indices * scale`.
#[derive(Clone, Copy)]
pub(super) struct Addresses {
    /// Without one, the indices are whole addresses. LLVM would take an offset from null to reach no
    /// object.
    base: Option<Value>,
    /// A vector of `I32`, which are signed, or of `I64`.
    pub indices: Value,
    scale: u64,
}

impl Addresses {
    /// The address at one index, or those at a vector of indices.
    pub fn at(self, b: &mut Builder, index: Value) -> Value {
        let lanes = b.ty(index).lanes;
        let Some(base) = self.base else {
            return b.reinterpret(index, Type::PTR.with_lanes(lanes));
        };
        let base =
            if lanes > 1 { b.inst(Op::Splat, Type::PTR.with_lanes(lanes), &[base]) } else { base };
        let index = b.resize(index, Type::I64.with_lanes(lanes), true);
        b.ptr_add(base, index, self.scale)
    }
}

fn is_ours(mem: Mem) -> bool {
    matches!(mem.space, Space::Private | Space::Local) && !mem.volatile
}

/// What the source promised of one item's address does not hold of another's.
pub(super) fn per_lane(mem: Mem) -> Mem {
    Mem { align: 1, ..mem }
}

impl Vectoriser<'_> {
    pub(super) fn load(
        &mut self,
        inst: Value,
        mem: Mem,
        row: usize,
        active: Active,
    ) -> Option<Value> {
        let (address, ty, mem) = (self.src.args(inst)[0], self.src.ty(inst), per_lane(mem));
        let step = self.shapes.of(address).step();
        self.note_access(address, ty, false);
        if let Some(bundle) = self.bundles.get(&inst).cloned() {
            return Some(self.load_bundled(inst, &bundle, row, mem, active));
        }
        let first = self.first(address, row);
        match step {
            Some(0) => self.if_live(active, ty, |this| Some(this.b.load(ty, first, mem))),
            Some(step) if step == ty.size() as i64 => self.load_run(first, ty, mem, active),
            Some(step) if step == -(ty.size() as i64) => {
                let (start, active) = self.backwards(first, step, active);
                self.load_run(start, ty, mem, active).map(|vector| self.reverse(vector))
            }
            Some(_) if active.lanes.is_none() => self.load_each(address, row, ty, mem, active),
            _ => {
                let addresses = self.addresses(address, row);
                let Some((consecutive, start)) =
                    self.test_consecutive(address, addresses, ty, active)
                else {
                    return self.gather(address, row, ty, mem, active);
                };
                self.either(consecutive, |this, yes| {
                    if yes {
                        this.load_run(start, ty, mem, active)
                    } else {
                        this.gather(address, row, ty, mem, active)
                    }
                })
            }
        }
    }

    pub(super) fn store(
        &mut self,
        inst: Value,
        mem: Mem,
        row: usize,
        active: Active,
    ) -> Option<Value> {
        let &[address, value] = self.src.args(inst) else { return None };
        let (ty, mem) = (self.src.ty(value), per_lane(mem));
        self.note_access(address, ty, true);
        if let Some(bundle) = self.bundles.get(&inst).cloned() {
            self.store_bundled(inst, &bundle, row, mem, active);
            return None;
        }
        let (first, vector) = (self.first(address, row), self.vector(value, row));
        match self.shapes.of(address).step() {
            Some(0) => self.if_live(active, Type::VOID, |this| {
                let agrees = this.shapes.of(value).is_scalar();
                let stored =
                    if agrees { this.first(value, row) } else { this.last_active(vector, active) };
                this.b.store(first, stored, mem);
                None
            }),
            Some(step) if step == ty.size() as i64 && self.streams(address, ty, active) => {
                self.stream(first, vector, mem)
            }
            Some(step) if step == ty.size() as i64 => self.store_run(first, vector, mem, active),
            Some(step) if step == -(ty.size() as i64) => {
                let ((start, active), vector) =
                    (self.backwards(first, step, active), self.reverse(vector));
                self.store_run(start, vector, mem, active)
            }
            Some(_) if active.lanes.is_none() => {
                let lanes = self
                    .lane_addresses(address, row, active, 0)
                    .into_iter()
                    .zip(self.lanes_of(vector));
                lanes.for_each(|(address, value)| self.b.store(address, value, mem));
                None
            }
            _ => {
                let addresses = self.addresses(address, row);
                let Some((consecutive, start)) =
                    self.test_consecutive(address, addresses, ty, active)
                else {
                    return self.scatter(addresses, vector, mem, active);
                };
                self.either(consecutive, |this, yes| {
                    if yes {
                        this.store_run(start, vector, mem, active)
                    } else {
                        this.scatter(addresses, vector, mem, active)
                    }
                })
            }
        }
    }

    fn streams(&self, address: Value, ty: Type, active: Active) -> bool {
        let is_streamed = self
            .source
            .streamed
            .iter()
            .any(|&index| self.src.param(index) == root(self.src, address));
        is_streamed && active.lanes.is_none() && ty.size() * u64::from(self.width) >= LINE_BYTES
    }

    fn stream(&mut self, start: Value, vector: Value, mem: Mem) -> Option<Value> {
        let bits = self.b.reinterpret(start, Type::I64);
        let within = self.b.binary_const(BinaryOp::And, bits, LINE_BYTES - 1);
        let aligned = self.b.compare_const(CompareOp::Eq, within, 0);
        self.either(aligned, |this, aligned| {
            let op = if aligned {
                Op::Stream(Mem { align: LINE_BYTES as u8, ..mem })
            } else {
                Op::Store(mem)
            };
            this.b.inst(op, Type::VOID, &[start, vector]);
            None
        })
    }

    fn note_access(&mut self, address: Value, ty: Type, store: bool) {
        let size = ty.size() as i64;
        self.note(match self.shapes.of(address).step() {
            Some(0) => Note::Uniform { store },
            Some(step) if step.wrapping_abs() == size => Note::Consecutive { store },
            Some(bytes) => Note::Strided { store, bytes },
            None if self.likely.step(&self.shapes, address) == Some(size) => Note::Tested { store },
            None if store => Note::Scatter,
            None => Note::Gather,
        });
    }

    fn reverse(&mut self, vector: Value) -> Value {
        self.permute(vector, vector, (0..u64::from(self.width)).rev())
    }

    /// The lowest address of a descending run, and its mask in the order of memory.
    fn backwards(&mut self, first: Value, step: i64, active: Active) -> (Value, Active) {
        let lanes = active.lanes.map(|lanes| self.reverse(lanes));
        (self.b.ptr_offset(first, step * (i64::from(self.width) - 1)), Active { lanes, ..active })
    }

    fn last_active(&mut self, vector: Value, active: Active) -> Value {
        let lanes = self.or_all(active.lanes);
        let bits = self.bits(lanes);
        let above = self.b.unary(UnaryOp::Clz, bits);
        let above = self.b.resize(above, Type::I32, false);
        let lane = self.b.binary_const(BinaryOp::Xor, above, 63);
        self.extract(vector, lane)
    }

    fn load_run(&mut self, start: Value, ty: Type, mem: Mem, active: Active) -> Option<Value> {
        let wide = self.wide(ty);
        let whole = |this: &mut Self| Some(this.b.load(wide, start, mem));
        let Some(lanes) = active.lanes.filter(|_| !is_ours(mem)) else {
            return self.if_live(active, wide, whole);
        };
        let masked =
            |this: &mut Self| Some(this.b.inst(Op::MaskedLoad(mem), wide, &[start, lanes]));
        if ty.size() >= self.machine.smallest_masked_bytes {
            return masked(self);
        }
        // Memory is mapped by pages, so what shares one with an active lane can be read.
        self.if_live(active, wide, |this| {
            let bits = this.b.reinterpret(start, Type::I64);
            let within = this.b.binary_const(BinaryOp::And, bits, PAGE_BYTES - 1);
            let one_page = this.b.compare_const(
                CompareOp::ULe,
                within,
                PAGE_BYTES - ty.size() * u64::from(this.width),
            );
            this.either(one_page, |this, one_page| {
                if one_page {
                    return whole(this);
                }
                let addresses = this.run_addresses(start, ty);
                let loaded =
                    this.each_lane(&[addresses.indices], &[ty], active, false, |b, lane| {
                        let address = addresses.at(b, lane[0]);
                        Values::from_slice(&[b.load(ty, address, mem)])
                    });
                Some(loaded[0])
            })
        })
    }

    fn run_addresses(&mut self, start: Value, ty: Type) -> Addresses {
        Addresses { base: Some(start), indices: self.steps(Type::I32, 1), scale: ty.size() }
    }

    fn store_run(
        &mut self,
        start: Value,
        vector: Value,
        mem: Mem,
        active: Active,
    ) -> Option<Value> {
        let ty = self.b.ty(vector);
        let whole = |this: &mut Self, vector| {
            this.b.store(start, vector, mem);
            None
        };
        let Some(lanes) = active.lanes else { return whole(self, vector) };
        let masked = |this: &mut Self| {
            if ty.size() < this.machine.smallest_masked_bytes {
                let addresses = this.run_addresses(start, ty);
                return this.store_each(addresses, vector, mem, active, false);
            }
            this.b.inst(Op::MaskedStore(mem), Type::VOID, &[start, vector, lanes]);
            None
        };
        if self.machine.fast_masked_store && ty.size() >= self.machine.smallest_masked_bytes {
            masked(self)
        } else if let Some((_, count)) = self.prefix.filter(|prefix| prefix.0 == lanes) {
            let mut done = 0;
            for size in
                (0..=count.ilog2()).rev().map(|power| 1 << power).filter(|size| count & size != 0)
            {
                let (address, part) = (
                    self.b.ptr_offset(start, i64::from(done) * ty.size() as i64),
                    self.part(vector, done, size),
                );
                self.b.store(address, part, mem);
                done += size;
            }
            None
        } else if is_ours(mem) {
            self.if_live(active, Type::VOID, |this| {
                let old = this.b.load(ty, start, mem);
                let blended = this.b.select(lanes, vector, old);
                whole(this, blended)
            })
        } else {
            let full = self.all(lanes);
            self.either(full, |this, full| if full { whole(this, vector) } else { masked(this) })
        }
    }

    /// Splits an address into what the lanes share and what they do not.
    pub(super) fn addresses(&mut self, address: Value, row: usize) -> Addresses {
        let (mut terms, mut pointer) = (Vec::new(), address);
        while let (None, Op::PtrAdd(scale), &[base, index]) =
            (self.shapes.of(pointer).stride, self.src.op(pointer), self.src.args(pointer))
        {
            terms.push((index, scale));
            pointer = base;
        }
        let Some(step) = self.shapes.of(pointer).step() else {
            let pointers = self.vector(address, row);
            return Addresses {
                base: None,
                indices: self.b.reinterpret(pointers, self.wide(Type::I64)),
                scale: 1,
            };
        };
        let mut base = self.first(pointer, row);
        for (index, scale) in
            terms.extract_if(.., |term| self.shapes.of(term.0).is_scalar()).collect::<Vec<_>>()
        {
            let index = self.first(index, row);
            base = self.b.ptr_add(base, index, scale);
        }
        if let (&[(index, scale)], 0) = (&terms[..], step)
            && let Some(indices) = self.narrow_indices(index, row)
        {
            return Addresses { base: Some(base), indices, scale };
        }
        let scale =
            1 << terms.iter().fold(8 | step as u64, |bits, term| bits | term.1).trailing_zeros();
        if terms.is_empty() && i32::try_from(step.saturating_mul(self.width.into())).is_ok() {
            let indices = self.steps(Type::I32, step / scale as i64);
            return Addresses { base: Some(base), indices, scale };
        }
        let mut indices = self.steps(Type::I64, step / scale as i64);
        for (number, (index, own_scale)) in terms.into_iter().enumerate() {
            let index = self.vector(index, row);
            let scaled = self.b.binary_const(BinaryOp::Mul, index, own_scale / scale);
            indices = if number == 0 && step == 0 {
                scaled
            } else {
                self.b.binary(BinaryOp::Add, indices, scaled)
            };
        }
        Addresses { base: Some(base), indices, scale }
    }

    /// The vector of `I32` that an index is the sign extension of, if its definition shows one.
    fn narrow_indices(&mut self, index: Value, row: usize) -> Option<Value> {
        let (Op::Cast(how), &[narrow]) = (self.src.op(index), self.src.args(index)) else {
            return None;
        };
        let signed = match how {
            CastOp::SExt | CastOp::Index => true,
            CastOp::ZExt if self.src.ty(narrow).bits() < 32 => false,
            _ => return None,
        };
        let narrow = self.vector(narrow, row);
        Some(self.b.resize(narrow, self.wide(Type::I32), signed))
    }

    /// If the addresses are likely to be consecutive: whether they are, and the first of them.
    fn test_consecutive(
        &mut self,
        address: Value,
        addresses: Addresses,
        ty: Type,
        active: Active,
    ) -> Option<(Value, Value)> {
        if self.likely.step(&self.shapes, address) != Some(ty.size() as i64)
            || !ty.size().is_multiple_of(addresses.scale)
        {
            return None;
        }
        let first = self.lane(addresses.indices, 0);
        let step = ty.size() / addresses.scale;
        let expected = self.spread(first, step as i64);
        let differs = self.b.compare(CompareOp::Ne, addresses.indices, expected);
        let differs =
            active.lanes.map_or(differs, |lanes| self.b.binary(BinaryOp::And, differs, lanes));
        let any = self.any(differs);
        // Indices that wrap on the way to the last lane are consecutive, but their addresses are not.
        let highest = (self.b.ty(first).mask() >> 1) - step * u64::from(self.width);
        let in_order = self.b.compare_const(CompareOp::SLe, first, highest);
        let equal = self.b.not(any);
        Some((self.b.binary(BinaryOp::And, equal, in_order), addresses.at(self.b, first)))
    }

    fn gather(
        &mut self,
        address: Value,
        row: usize,
        ty: Type,
        mem: Mem,
        active: Active,
    ) -> Option<Value> {
        if !self.machine.fast_gather || ty.size() < 4 {
            return self.load_each(address, row, ty, mem, active);
        }
        let addresses = self.addresses(address, row);
        let args = [addresses.at(self.b, addresses.indices), self.or_all(active.lanes)];
        Some(self.b.inst(Op::Gather(mem), self.wide(ty), &args))
    }

    fn load_each(
        &mut self,
        address: Value,
        row: usize,
        ty: Type,
        mem: Mem,
        active: Active,
    ) -> Option<Value> {
        self.if_live(active, self.wide(ty), |this| {
            let addresses = this.lane_addresses(address, row, active, 0);
            let lanes: Vec<_> =
                addresses.into_iter().map(|address| this.b.load(ty, address, mem)).collect();
            Some(this.b.inst(Op::Build, this.wide(ty), &lanes))
        })
    }

    fn scatter(
        &mut self,
        addresses: Addresses,
        vector: Value,
        mem: Mem,
        active: Active,
    ) -> Option<Value> {
        if self.machine.fast_scatter && self.b.ty(vector).size() >= 4 {
            let args = [addresses.at(self.b, addresses.indices), vector, self.or_all(active.lanes)];
            self.b.inst(Op::Scatter(mem), Type::VOID, &args);
            return None;
        }
        let Some(lanes) = active.lanes else {
            return self.store_each(addresses, vector, mem, active, true);
        };
        // A loop over many active lanes ends unpredictably. Repeating one lane's store is cheaper.
        let bits = self.bits(lanes);
        let count = self.b.unary(UnaryOp::Popcount, bits);
        let sparse = self.b.compare_const(CompareOp::ULe, count, (self.width / 8).into());
        self.either(sparse, |this, sparse| {
            if sparse || mem.volatile {
                return this.store_each(addresses, vector, mem, active, false);
            }
            let [indices, vector] =
                [addresses.indices, vector].map(|vector| this.fill_inactive(vector, active));
            this.store_each(
                Addresses { indices, ..addresses },
                vector,
                mem,
                Active { lanes: None, live: true },
                true,
            )
        })
    }

    /// Gives the inactive lanes the value of an active one.
    pub(super) fn fill_inactive(&mut self, vector: Value, active: Active) -> Value {
        let Some(lanes) = active.lanes else { return vector };
        let filler = self.last_active(vector, active);
        let filler = self.splat(filler);
        self.b.select(lanes, vector, filler)
    }

    fn store_each(
        &mut self,
        addresses: Addresses,
        vector: Value,
        mem: Mem,
        active: Active,
        unrolled: bool,
    ) -> Option<Value> {
        self.each_lane(&[addresses.indices, vector], &[], active, unrolled, |b, lane| {
            let address = addresses.at(b, lane[0]);
            b.store(address, lane[1], mem);
            Values::new()
        });
        None
    }
}
