//! Accesses to arrays of structs or vectors.
//!
//! Trap: nothing before the first lane's lowest field or after the last lane's highest is read,
//! and gaps are never written.

use super::Vectoriser;
use super::memory::Site;
use crate::bundles::{Bundle, TUPLE_BYTES};
use cruller_ir::*;
use cruller_opt::lanes::Addresses;

/// One vector with the lanes of all, and some more if their number is no power of two.
fn concatenate(b: &mut Builder, mut parts: Vec<Value>) -> Value {
    parts.resize(parts.len().next_power_of_two(), parts[0]);
    while parts.len() > 1 {
        let lanes = 2 * u64::from(b.ty(parts[0]).lanes);
        parts = parts.chunks(2).map(|pair| b.permute(pair[0], pair[1], 0..lanes)).collect();
    }
    parts[0]
}

/// Transposes each square block of as many lanes as there are vectors.
///
/// A round weaves vector `i` with vector `i + count / 2`: their low halves give one vector, and their high
/// halves the next. That is one instruction each, and `log2(count)` rounds do it:
///
/// ```text
/// a0 a1 a2 a3      a0 c0 a1 c1      a0 b0 c0 d0
/// b0 b1 b2 b3  =>  a2 c2 a3 c3  =>  a1 b1 c1 d1
/// c0 c1 c2 c3      b0 d0 b1 d1      a2 b2 c2 d2
/// d0 d1 d2 d3      b2 d2 b3 d3      a3 b3 c3 d3
/// ```
fn transpose(b: &mut Builder, mut vectors: Vec<Value>) -> Vec<Value> {
    let count = vectors.len() as u64;
    let width = u64::from(b.ty(vectors[0]).lanes);
    for _ in 0..count.ilog2() {
        let woven = (0..count).map(|index| {
            let half = index % 2 * (count / 2);
            let pick = |lane| {
                let block = lane - lane % count;
                block + half + lane % count / 2 + lane % 2 * width
            };
            let [even, odd] = [index, index + count].map(|at| vectors[at as usize / 2]);
            b.permute(even, odd, (0..width).map(pick))
        });
        vectors = woven.collect();
    }
    vectors
}

/// The address of each lane's tuple. Needs: some lane is active.
fn tuple_addresses(b: &mut Builder, addresses: Addresses, site: Site, offset: i64) -> Vec<Value> {
    addresses
        .each(b, site.active)
        .into_iter()
        .map(|address| b.ptr_offset(address, offset))
        .collect()
}

impl Vectoriser<'_> {
    /// Loads the whole bundle, if this is its first member.
    pub(super) fn load_bundled(&mut self, site: Site, bundle: &Bundle) -> Value {
        let src = self.input.func;
        let (base, offset) = split_offset(src, src.args(site.inst)[0]);
        let key = (bundle.members[0].0, site.row);
        if site.inst == key.0 {
            let fields = match bundle.is_tuple {
                true => self.load_tuples(site, base, bundle.low),
                false if site.active.mask.is_some() => self.load_masked_structs(site, base, bundle),
                false => self.load_structs(site, base, bundle),
            };
            self.fields.insert(key, fields);
        }
        self.fields[&key][((offset - bundle.low) / site.ty.size() as i64) as usize]
    }

    fn load_tuples(&mut self, site: Site, base: Value, offset: i64) -> Vec<Value> {
        let count = (TUPLE_BYTES / site.ty.size() as i64) as u16;
        let width = self.width();
        let addresses = self.addresses(base, site.row);
        let all = site.active.if_any(self.b, site.ty.with_lanes(count * width), |b| {
            let addresses = tuple_addresses(b, addresses, site, offset);
            // Vector `i` gets the tuples of lanes `i`, `i + count` and so on, one to a square block.
            let order = (0..count).flat_map(|first| (first..width).step_by(count.into()));
            let load =
                |lane| b.load(site.ty.with_lanes(count), addresses[usize::from(lane)], site.mem);
            let tuples = order.map(load).collect();
            concatenate(b, tuples)
        });
        let vectors = (0..count).map(|index| self.b.part(all, index * width, width)).collect();
        transpose(self.b, vectors)
    }

    /// Two loads, each of half the lanes' structs.
    fn load_structs(&mut self, site: Site, base: Value, bundle: &Bundle) -> Vec<Value> {
        let first = self.first(base, site.row);
        let size = site.ty.size() as i64;
        let step = self.shape(base).step().expect("structs lie side by side");
        let fields = step / size;
        let touched = (bundle.high - bundle.low) / size + 1;
        let half = i64::from(self.width() / 2);
        // The second half starts early by the fields that the last lane does not touch.
        let early = fields - touched;
        let [front, back] = [0, half * step - early * size].map(|start| {
            let address = self.b.ptr_offset(first, bundle.low + start);
            self.b.load(site.ty.with_lanes((half * fields) as u16), address, site.mem)
        });
        let pick =
            |lane, field| (lane * fields + field + if lane < half { 0 } else { early }) as u64;
        (0..touched)
            .map(|field| self.b.permute(front, back, (0..2 * half).map(|lane| pick(lane, field))))
            .collect()
    }

    /// The lanes' structs as vectors of one row each: the address, and the mask of the members' fields in
    /// active lanes.
    fn struct_parts(&mut self, site: Site, base: Value, bundle: &Bundle) -> Vec<(Value, Value)> {
        let first = self.first(base, site.row);
        let size = site.ty.size() as i64;
        let fields = self.shape(base).step().expect("structs lie side by side") / size;
        let width = i64::from(self.width());
        let is_member =
            |field| bundle.members.iter().any(|member| member.1 == bundle.low + field * size);
        let active = site.active.value(self.b);
        let none = self.b.constant(self.b.ty(active), 0);
        let part = |part: i64| {
            let elements = part * width..(part + 1) * width;
            let picks =
                elements.map(|at| if is_member(at % fields) { at / fields } else { width } as u64);
            let address = self.b.ptr_offset(first, bundle.low + part * width * size);
            (address, self.b.permute(active, none, picks))
        };
        (0..fields).map(part).collect()
    }

    fn load_masked_structs(&mut self, site: Site, base: Value, bundle: &Bundle) -> Vec<Value> {
        let parts = self.struct_parts(site, base, bundle);
        let fields = parts.len() as u64;
        let width = self.width();
        let op = Op::MaskedLoad(site.mem, Occupancy::Unknown);
        let load = |(address, mask)| self.b.inst(op, site.ty.with_lanes(width), &[address, mask]);
        let parts = parts.into_iter().map(load).collect();
        let all = concatenate(self.b, parts);
        let field = |field| {
            self.b.permute(all, all, (0..width.into()).map(|lane: u64| lane * fields + field))
        };
        (0..fields).map(field).collect()
    }

    /// `members` are the values to store, in the order of their offsets.
    fn store_structs(&mut self, site: Site, base: Value, bundle: &Bundle, members: Vec<Value>) {
        let size = site.ty.size() as i64;
        let fields = (self.shape(base).step().expect("structs lie side by side") / size) as u64;
        let width = u64::from(self.width());
        let is_whole = members.len() as u64 == fields && site.active.mask.is_none();
        // A gap takes any member's value, since it is masked off.
        let member_at = |field: u64| {
            let earlier =
                bundle.members.iter().filter(|member| member.1 <= bundle.low + field as i64 * size);
            earlier.count() as u64 - 1
        };
        let pick = |at: u64| member_at(at % fields) * width + at / fields;
        let all = concatenate(self.b, members);
        if is_whole {
            let woven = self.b.permute(all, all, (0..fields * width).map(pick));
            let first = self.first(base, site.row);
            let start = self.b.ptr_offset(first, bundle.low);
            return self.b.store(start, woven, site.mem);
        }
        for (part, (address, mask)) in (0..).zip(self.struct_parts(site, base, bundle)) {
            let woven = self.b.permute(all, all, (part * width..(part + 1) * width).map(pick));
            self.b.inst(
                Op::MaskedStore(site.mem, Occupancy::Unknown),
                Type::VOID,
                &[address, woven, mask],
            );
        }
    }

    /// Stores the whole bundle, if this is its last member.
    pub(super) fn store_bundled(&mut self, site: Site, bundle: &Bundle) {
        if bundle.members.last().is_some_and(|last| last.0 != site.inst) {
            return;
        }
        let src = self.input.func;
        let base = split_offset(src, src.args(site.inst)[0]).0;
        let mut members = bundle.members.clone();
        members.sort_by_key(|member| member.1);
        let fields: Vec<_> =
            members.iter().map(|member| self.vector(src.args(member.0)[1], site.row)).collect();
        let count = fields.len() as u16;
        if !bundle.is_tuple {
            return self.store_structs(site, base, bundle, fields);
        }
        let addresses = self.addresses(base, site.row);
        // An inactive lane repeats the store of an active one.
        site.active.when_any(self.b, |b| {
            let fields = fields.iter().map(|&field| site.active.fill(b, field)).collect();
            let vectors = transpose(b, fields);
            for (lane, address) in (0..).zip(tuple_addresses(b, addresses, site, bundle.low)) {
                let tuple = b.part(vectors[usize::from(lane % count)], lane - lane % count, count);
                b.store(address, tuple, site.mem);
            }
        });
    }
}
