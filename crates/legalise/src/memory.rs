//! Chooses how each masked, gathered or streamed access is done, and spares atomics that change nothing.
//!
//! Needs: masks are vectors of `Bool`.
//! Promises: each access that is left has an instruction.
//! Traps: an inactive lane must not fault, and must not write global memory even with its old value,
//! since another group may be storing there. Private and local memory belong to this thread and have
//! margins, so there inactive lanes may do both.

use cruller_ir::*;
use cruller_opt::edit::rewrite;
use cruller_opt::lanes::{Active, Addresses, Repeat, narrow_index};
use cruller_target::{LINE_BYTES, PAGE_BYTES, Target};

/// A gather or scatter instruction has lanes of at least this many bytes.
const SMALLEST_GATHERED: u64 = 4;

/// With no more than one lane in this many active, a loop over them beats storing them all.
const SPARSE: u16 = 8;

/// Says whether there was any such access.
pub fn run(func: &mut Function, target: &Target) -> bool {
    let mut found = false;
    rewrite(func, |b, inst| {
        let result = expand(b, inst, target);
        found |= result.is_some();
        result
    });
    found
}

/// Whether the target has this access as one instruction. Anything else counts as having one.
pub fn has_instruction(func: &Function, inst: Value, target: &Target) -> bool {
    let vectors = target.vectors;
    let stored_bytes = || func.ty(func.args(inst)[1]).size();
    let has_mask = || func.args(inst).last().is_some_and(|&mask| func.as_const(mask) != Some(1));
    let gains = |is_fast: bool| is_fast || vectors.gathers_fast_under_mask && has_mask();
    match func.op(inst) {
        Op::MaskedLoad(..) => can_mask(target, func.ty(inst)),
        Op::MaskedStore(..) => can_mask(target, func.ty(func.args(inst)[1])),
        Op::Gather(..) => {
            gains(vectors.has_fast_gather) && func.ty(inst).size() >= SMALLEST_GATHERED
        }
        Op::Scatter(..) => gains(vectors.has_fast_scatter) && stored_bytes() >= SMALLEST_GATHERED,
        Op::Stream(mem) => vectors.has_streaming_store && u64::from(mem.align) >= LINE_BYTES,
        _ => true,
    }
}

fn can_mask(target: &Target, ty: Type) -> bool {
    target.vectors.smallest_masked.is_some_and(|smallest| ty.size() >= smallest)
}

fn is_own_memory(mem: Mem) -> bool {
    matches!(mem.space, Space::Private | Space::Local) && !mem.volatile
}

fn expand(b: &mut Builder, inst: Value, target: &Target) -> Option<Value> {
    let Inst { op, ty, args, .. } = b.func.values[inst].clone();
    let is_native = has_instruction(&b.func, inst, target);
    let site = |b: &Builder, mem, occupancy| {
        let mask = args[args.len() - 1];
        let is_full = b.func.as_const(mask) == Some(1);
        let active =
            Active { width: b.ty(mask).lanes, mask: (!is_full).then_some(mask), occupancy };
        Site { target, mem, active, is_native }
    };
    match op {
        Op::MaskedLoad(mem, lanes) => return Some(site(b, mem, lanes).masked_load(b, args[0], ty)),
        Op::Gather(mem, lanes) => return Some(site(b, mem, lanes).gather(b, args[0], ty)),
        Op::MaskedStore(mem, lanes) => site(b, mem, lanes).masked_store(b, args[0], args[1]),
        Op::Scatter(mem, lanes) => site(b, mem, lanes).scatter(b, args[0], args[1]),
        Op::Stream(mem) => stream(b, args[0], args[1], mem, target),
        Op::Atomic(op, space) => return look_first(b, op, space, &args),
        _ => return None,
    }
    Some(inst)
}

/// One access.
#[derive(Clone, Copy)]
struct Site<'a> {
    target: &'a Target,
    mem: Mem,
    active: Active,
    is_native: bool,
}

impl Site<'_> {
    fn masked_load(self, b: &mut Builder, start: Value, ty: Type) -> Value {
        let Site { mem, active, .. } = self;
        let Some(mask) = active.mask.filter(|_| !is_own_memory(mem)) else {
            return active.if_any(b, ty, |b| b.load(ty, start, mem));
        };
        if self.is_native {
            return b.inst(Op::MaskedLoad(mem, active.occupancy), ty, &[start, mask]);
        }
        // Memory is mapped by pages, so what shares one with an active lane can be read.
        active.if_any(b, ty, |b| {
            let offset = offset_within(b, start, PAGE_BYTES);
            let last_offset = PAGE_BYTES - ty.size() * u64::from(ty.lanes);
            let is_in_one_page = b.compare_const(CompareOp::ULe, offset, last_offset);
            let loaded = b.either(is_in_one_page, |b, is_in_one_page| {
                if is_in_one_page {
                    return Some(b.load(ty, start, mem));
                }
                let addresses = Addresses::consecutive(b, start, ty);
                let load = |b: &mut Builder, lane: &[Value]| {
                    let address = addresses.at(b, lane[0]);
                    Values::from_slice(&[b.load(ty.lane(), address, mem)])
                };
                Some(active.each(b, &[addresses.indices], &[ty.lane()], Repeat::Loop, &load)[0])
            });
            loaded.expect("both sides load")
        })
    }

    fn masked_store(self, b: &mut Builder, start: Value, vector: Value) {
        let Site { mem, active, .. } = self;
        let ty = b.ty(vector);
        let Some(mask) = active.mask else { return b.store(start, vector, mem) };
        let store_active = |b: &mut Builder| {
            if self.is_native {
                b.inst(Op::MaskedStore(mem, active.occupancy), Type::VOID, &[start, vector, mask]);
            } else {
                let addresses = Addresses::consecutive(b, start, ty);
                self.store_each(b, addresses, vector, Repeat::Loop);
            }
        };
        if self.is_native && self.target.vectors.has_fast_masked_store {
            store_active(b);
        } else if let Some(count) = leading_lanes(&b.func, mask) {
            store_leading(b, start, vector, count, mem);
        } else if is_own_memory(mem) {
            active.when_any(b, |b| {
                let old = b.load(ty, start, mem);
                let blended = b.select(mask, vector, old);
                b.store(start, blended, mem);
            });
        } else {
            let is_full = b.all(mask);
            b.either(is_full, |b, is_full| {
                match is_full {
                    true => b.store(start, vector, mem),
                    false => store_active(b),
                }
                None
            });
        }
    }

    fn gather(self, b: &mut Builder, pointers: Value, ty: Type) -> Value {
        let Site { mem, active, .. } = self;
        let addresses = addresses_of(b, pointers);
        if self.is_native && !self.has_fixed_offsets(b, addresses) {
            let args = [addresses.at(b, addresses.indices), active.value(b)];
            return b.inst(Op::Gather(mem, active.occupancy), ty, &args);
        }
        active.if_any(b, ty, |b| {
            let addresses = addresses.each(b, active).into_iter();
            let lanes: Vec<_> = addresses.map(|address| b.load(ty.lane(), address, mem)).collect();
            b.build(&lanes)
        })
    }

    fn scatter(self, b: &mut Builder, pointers: Value, vector: Value) {
        let Site { mem, active, .. } = self;
        let addresses = addresses_of(b, pointers);
        if self.is_native && !self.has_fixed_offsets(b, addresses) {
            let args = [addresses.at(b, addresses.indices), vector, active.value(b)];
            b.inst(Op::Scatter(mem, active.occupancy), Type::VOID, &args);
            return;
        }
        let Some(mask) = active.mask else {
            return self.store_each(b, addresses, vector, Repeat::UnrolledIfFull);
        };
        // A loop over many active lanes ends unpredictably. Repeating one lane's store is cheaper.
        let bits = b.mask_bits(mask);
        let count = b.unary(UnaryOp::Popcount, bits);
        let is_sparse = b.compare_const(CompareOp::ULe, count, (active.width / SPARSE).into());
        b.either(is_sparse, |b, is_sparse| {
            if is_sparse || mem.volatile {
                self.store_each(b, addresses, vector, Repeat::Loop);
            } else {
                let [indices, vector] =
                    [addresses.indices, vector].map(|lanes| active.fill(b, lanes));
                let full = Site { active: Active::all(active.width), ..self };
                full.store_each(
                    b,
                    Addresses { indices, ..addresses },
                    vector,
                    Repeat::UnrolledIfFull,
                );
            }
            None
        });
    }

    /// Whether every lane is accessed at a constant from the base, which plain accesses do best.
    fn has_fixed_offsets(self, b: &Builder, addresses: Addresses) -> bool {
        let lanes = b.func.args(addresses.indices);
        self.active.mask.is_none()
            && b.func.op(addresses.indices) == Op::Build
            && lanes.iter().all(|&lane| b.func.as_const(lane).is_some())
    }

    fn store_each(self, b: &mut Builder, addresses: Addresses, vector: Value, repeat: Repeat) {
        self.active.each(b, &[addresses.indices, vector], &[], repeat, &|b, lane| {
            let address = addresses.at(b, lane[0]);
            b.store(address, lane[1], self.mem);
            Values::new()
        });
    }
}

/// Finds the scalar base and the narrowest indices in a vector of pointers.
fn addresses_of(b: &mut Builder, pointers: Value) -> Addresses {
    let (unshifted, offset) = split_offset(&b.func, pointers);
    let (Op::PtrAdd(scale), &[bases, indices]) = (b.func.op(unshifted), b.func.args(unshifted))
    else {
        return Addresses::unrelated(b, pointers);
    };
    let (Op::Splat, &[base]) = (b.func.op(bases), b.func.args(bases)) else {
        return Addresses::unrelated(b, pointers);
    };
    let words = Type::I32.with_lanes(b.ty(indices).lanes);
    let narrow = narrow_index(&b.func, indices);
    let indices = narrow.map_or(indices, |(narrow, signed)| b.resize(narrow, words, signed));
    Addresses { base: Some(b.ptr_offset(base, offset)), indices, scale }
}

/// The number of active lanes, if the mask is a constant whose active lanes all come first.
fn leading_lanes(func: &Function, mask: Value) -> Option<u16> {
    let lanes = func.args(mask);
    let count = lanes.iter().take_while(|&&lane| func.as_const(lane) == Some(1)).count();
    let rest_is_clear = lanes[count..].iter().all(|&lane| func.as_const(lane) == Some(0));
    (func.op(mask) == Op::Build && rest_is_clear).then_some(count as u16)
}

/// Stores the first `count` lanes, in parts whose sizes are the bits of that number.
fn store_leading(b: &mut Builder, start: Value, vector: Value, count: u16, mem: Mem) {
    let mut done = 0;
    for size in (0..u16::BITS).rev().map(|power| 1 << power).filter(|size| count & size != 0) {
        let address = b.ptr_offset(start, i64::from(done) * b.ty(vector).size() as i64);
        let part = b.part(vector, done, size);
        b.store(address, part, mem);
        done += size;
    }
}

/// An address's offset within its aligned block of `bytes`.
fn offset_within(b: &mut Builder, address: Value, bytes: u64) -> Value {
    let bits = b.reinterpret(address, Type::I64);
    b.binary_const(BinaryOp::And, bits, bytes - 1)
}

fn stream(b: &mut Builder, start: Value, vector: Value, mem: Mem, target: &Target) {
    let ty = b.ty(vector);
    if !target.vectors.has_streaming_store || ty.size() * u64::from(ty.lanes) < LINE_BYTES {
        return b.store(start, vector, mem);
    }
    let offset = offset_within(b, start, LINE_BYTES);
    let is_aligned = b.compare_const(CompareOp::Eq, offset, 0);
    b.either(is_aligned, |b, is_aligned| {
        let whole_lines = Op::Stream(Mem { align: LINE_BYTES as u8, ..mem });
        b.inst(if is_aligned { whole_lines } else { Op::Store(mem) }, Type::VOID, &[start, vector]);
        None
    });
}

/// A minimum or maximum seldom changes anything, and a load does not take the cache line from the
/// other cores.
fn look_first(b: &mut Builder, op: AtomicOp, space: Space, args: &[Value]) -> Option<Value> {
    let at_most = match op {
        AtomicOp::SMin | AtomicOp::SMax => CompareOp::SLe,
        AtomicOp::UMin | AtomicOp::UMax => CompareOp::ULe,
        _ => return None,
    };
    let ty = b.ty(args[1]);
    let seen = b.inst(Op::Atomic(AtomicOp::Load, space), ty, &args[..1]);
    let is_settled = match op {
        AtomicOp::SMin | AtomicOp::UMin => b.compare(at_most, seen, args[1]),
        _ => b.compare(at_most, args[1], seen),
    };
    b.either(is_settled, |b, is_settled| {
        Some(if is_settled { seen } else { b.inst(Op::Atomic(op, space), ty, args) })
    })
}
