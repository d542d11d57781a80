//! Loads and stores, each by its [`Pattern`].

use super::{Leaf, Vectoriser};
use crate::access::Pattern;
use crate::saved;
use cruller_ir::*;
use cruller_opt::lanes::{Active, Addresses, narrow_index};

/// A gather instruction scales its indices by this at most.
const LARGEST_SCALE: u64 = 8;

/// One access of the region, in one row.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub inst: Value,
    pub row: usize,
    pub mem: Mem,
    /// The type of one lane.
    pub ty: Type,
    pub active: Active,
}

impl Site {
    fn vector_type(self) -> Type {
        self.ty.with_lanes(self.active.width)
    }

    fn load_run(self, b: &mut Builder, start: Value) -> Value {
        let Active { mask, occupancy, .. } = self.active;
        match mask {
            Some(mask) => {
                b.inst(Op::MaskedLoad(self.mem, occupancy), self.vector_type(), &[start, mask])
            }
            None => b.load(self.vector_type(), start, self.mem),
        }
    }

    fn store_run(self, b: &mut Builder, start: Value, vector: Value) {
        let Active { mask, occupancy, .. } = self.active;
        match mask {
            Some(mask) => {
                _ = b.inst(Op::MaskedStore(self.mem, occupancy), Type::VOID, &[start, vector, mask])
            }
            None => b.store(start, vector, self.mem),
        }
    }

    fn load_one(self, b: &mut Builder, address: Value) -> Value {
        self.active.if_any(b, self.ty, |b| b.load(self.ty, address, self.mem))
    }

    fn gather(self, b: &mut Builder, addresses: Addresses) -> Value {
        let args = [addresses.at(b, addresses.indices), self.active.value(b)];
        b.inst(Op::Gather(self.mem, self.active.occupancy), self.vector_type(), &args)
    }

    fn scatter(self, b: &mut Builder, addresses: Addresses, vector: Value) {
        let args = [addresses.at(b, addresses.indices), vector, self.active.value(b)];
        b.inst(Op::Scatter(self.mem, self.active.occupancy), Type::VOID, &args);
    }

    /// The same access in the order of memory, and its lowest address, for lanes that run backwards.
    fn forwards(self, b: &mut Builder, first: Value) -> (Site, Value) {
        let mask = self.active.mask.map(|mask| reverse(b, mask));
        let lowest =
            b.ptr_offset(first, -(self.ty.size() as i64) * i64::from(self.active.width - 1));
        (Site { active: Active { mask, ..self.active }, ..self }, lowest)
    }
}

fn reverse(b: &mut Builder, vector: Value) -> Value {
    b.permute(vector, vector, (0..u64::from(b.ty(vector).lanes)).rev())
}

impl Vectoriser<'_> {
    /// The site of an access and its pattern, which is reported.
    fn site(&mut self, inst: Value, row: usize, active: Active) -> (Site, Pattern) {
        let src = self.input.func;
        let pattern = self.patterns[&inst].clone();
        let mem = match src.op(inst) {
            op @ (Op::Load(mem) | Op::Store(mem)) => {
                self.note(pattern.note(matches!(op, Op::Store(_))));
                // What the source promised of one item's address does not hold of another's.
                Mem { align: 1, ..mem }
            }
            _ => Mem::SCRATCH,
        };
        (Site { inst, row, mem, ty: src.accessed_type(inst), active }, pattern)
    }

    /// The address that the first lane accesses.
    fn first_address(&mut self, Site { inst, row, ty, .. }: Site) -> Value {
        match self.input.func.op(inst) {
            Op::Save(area) | Op::Restore(area) => saved::address(self.b, area, ty, |b, env| {
                self.surroundings.leaf(b, Leaf::Env(env), row)
            }),
            _ => self.first(self.input.func.args(inst)[0], row),
        }
    }

    /// A scalar if the load is uniform, and otherwise a vector.
    pub(super) fn load(&mut self, inst: Value, row: usize, active: Active) -> Value {
        let (site, pattern) = self.site(inst, row, active);
        let address = || self.input.func.args(inst)[0];
        match pattern {
            Pattern::Uniform => {
                let first = self.first_address(site);
                site.load_one(self.b, first)
            }
            Pattern::Consecutive => {
                let first = self.first_address(site);
                site.load_run(self.b, first)
            }
            Pattern::Reversed => {
                let first = self.first_address(site);
                let (site, lowest) = site.forwards(self.b, first);
                let backwards = site.load_run(self.b, lowest);
                reverse(self.b, backwards)
            }
            Pattern::Bundled(bundle) => self.load_bundled(site, &bundle),
            Pattern::Strided(_) | Pattern::Irregular => {
                let addresses = self.addresses(address(), row);
                site.gather(self.b, addresses)
            }
            Pattern::Tested(step) => {
                let addresses = self.addresses(address(), row);
                let (holds, start) = self.test_step(addresses, step, active);
                let loaded = self.b.either(holds, |b, holds| {
                    Some(match (holds, step) {
                        (false, _) => site.gather(b, addresses),
                        (true, 0) => {
                            let scalar = site.load_one(b, start);
                            b.splat(scalar, active.width)
                        }
                        (true, _) => site.load_run(b, start),
                    })
                });
                loaded.expect("both sides load")
            }
        }
    }

    pub(super) fn store(&mut self, inst: Value, row: usize, active: Active) {
        let (site, pattern) = self.site(inst, row, active);
        let src = self.input.func;
        let args = src.args(inst);
        let value = args[args.len() - 1];
        let vector = self.vector(value, row);
        match pattern {
            Pattern::Uniform => {
                let first = self.first_address(site);
                let agreed = self.shape(value).is_scalar().then(|| self.first(value, row));
                active.when_any(self.b, |b| {
                    let stored = agreed.unwrap_or_else(|| active.last(b, vector));
                    b.store(first, stored, site.mem);
                });
            }
            Pattern::Consecutive => {
                let first = self.first_address(site);
                let is_streamed = matches!(src.op(inst), Op::Store(_))
                    && self.input.item.is_streamed(src, args[0]);
                match active.mask {
                    None if is_streamed => {
                        let is_chained = crate::group::is_chained(self.b);
                        self.b.either(is_chained, |b, is_chained| {
                            let store = if is_chained { Op::Store } else { Op::Stream };
                            b.inst(store(site.mem), Type::VOID, &[first, vector]);
                            None
                        });
                    }
                    _ => site.store_run(self.b, first, vector),
                }
            }
            Pattern::Reversed => {
                let first = self.first_address(site);
                let (site, lowest) = site.forwards(self.b, first);
                let backwards = reverse(self.b, vector);
                site.store_run(self.b, lowest, backwards);
            }
            Pattern::Bundled(bundle) => self.store_bundled(site, &bundle),
            Pattern::Strided(_) | Pattern::Irregular => {
                let addresses = self.addresses(args[0], row);
                site.scatter(self.b, addresses, vector);
            }
            Pattern::Tested(step) => {
                let addresses = self.addresses(args[0], row);
                let (holds, start) = self.test_step(addresses, step, active);
                self.b.either(holds, |b, holds| {
                    match holds {
                        true => site.store_run(b, start, vector),
                        false => site.scatter(b, addresses, vector),
                    }
                    None
                });
            }
        }
    }

    /// Splits an address into what the lanes share and what they do not.
    pub(super) fn addresses(&mut self, address: Value, row: usize) -> Addresses {
        let src = self.input.func;
        // Back to the nearest pointer that has a stride, collecting each index with its scale.
        let mut terms = Vec::new();
        let mut pointer = address;
        while let (None, Op::PtrAdd(scale), &[base, index]) =
            (self.shape(pointer).stride, src.op(pointer), src.args(pointer))
        {
            terms.push((index, scale));
            pointer = base;
        }
        let Some(step) = self.shape(pointer).step() else {
            let pointers = self.vector(address, row);
            return Addresses::unrelated(self.b, pointers);
        };
        let mut base = self.first(pointer, row);
        let (shared, terms): (Vec<_>, Vec<_>) =
            terms.into_iter().partition(|term| self.shape(term.0).is_scalar());
        for (index, scale) in shared {
            let index = self.first(index, row);
            base = self.b.ptr_add(base, index, scale);
        }
        let base = Some(base);
        if let (&[(index, scale)], 0) = (&terms[..], step)
            && let Some((narrow, signed)) = narrow_index(src, index)
        {
            let narrow = self.vector(narrow, row);
            return Addresses {
                base,
                indices: self.b.resize(narrow, self.wide(Type::I32), signed),
                scale,
            };
        }
        let all_scales = terms.iter().fold(LARGEST_SCALE | step as u64, |bits, term| bits | term.1);
        let scale = 1 << all_scales.trailing_zeros();
        let is_short =
            terms.is_empty() && i32::try_from(step.saturating_mul(self.width().into())).is_ok();
        let ty = self.wide(if is_short { Type::I32 } else { Type::I64 });
        let mut sum =
            (step != 0 || terms.is_empty()).then(|| self.b.steps(ty, step / scale as i64));
        for (index, own_scale) in terms {
            let index = self.vector(index, row);
            let scaled = self.b.binary_const(BinaryOp::Mul, index, own_scale / scale);
            sum = Some(sum.map_or(scaled, |sum| self.b.binary(BinaryOp::Add, sum, scaled)));
        }
        Addresses { base, indices: sum.expect("there are steps or terms"), scale }
    }

    /// Whether the active lanes are `bytes` apart, and the address that the first lane then has. It counts
    /// from the middle one, since lanes that are masked off are mostly at the ends.
    fn test_step(&mut self, addresses: Addresses, bytes: i64, active: Active) -> (Value, Value) {
        let step = bytes as u64 / addresses.scale.max(1);
        let middle = if active.mask.is_some() { self.width() / 2 } else { 0 };
        let index = self.b.lane(addresses.indices, middle);
        let first = self.b.binary_const(BinaryOp::Sub, index, step * u64::from(middle));
        let start = addresses.at(self.b, first);
        if !(bytes as u64).is_multiple_of(addresses.scale) {
            return (self.b.constant(Type::BOOL, 0), start);
        }
        let expected = self.spread(first, step as i64);
        let differs = self.b.compare(CompareOp::Ne, addresses.indices, expected);
        let differs =
            active.mask.map_or(differs, |mask| self.b.binary(BinaryOp::And, differs, mask));
        let any_differs = self.b.any(differs);
        let all_agree = self.b.not(any_differs);
        // Indices that wrap on the way to the last lane are consecutive, but their addresses are not.
        let highest = (self.b.ty(first).mask() >> 1) - step * u64::from(self.width());
        let is_in_order = self.b.compare_const(CompareOp::SLe, first, highest);
        (self.b.binary(BinaryOp::And, all_agree, is_in_order), start)
    }
}
