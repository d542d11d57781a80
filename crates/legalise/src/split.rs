//! Vector splitting: cuts each vector into parts of one register.
//!
//! With four 32-bit lanes to a register, a part has two lanes of 64 bits or four of any narrower type.
//! So bytes and shorts do not fill their registers, but they convert to words part by part.
//!
//! ```text
//! v1: i64x4 = sext v0       =>      v2: i32x2 = permute v0, v0, 0, 1      v4: i64x2 = sext v2
//!                                   v3: i32x2 = permute v0, v0, 2, 3      v5: i64x2 = sext v3
//! ```
//!
//! Needs: every vector has an even number of lanes, masks are as wide as the lanes that they meet, and
//! what is left of memory accesses is plain loads and stores.
//! Promises: a shift's count that was one value in all lanes is still a constant or a `Splat`.
//! Trap: the parts of a narrow and a wide vector do not line up, so conversions go by way of permutations.

use crate::parts::{Parts, copy_in_parts, each_part};
use cruller_ir::*;

/// The most lanes in a part, given the 32-bit lanes of a register.
pub fn part_lanes(ty: Type, register: u16) -> u16 {
    if ty.bits() == 64 { register / 2 } else { register }
}

pub fn run(src: &Function, register: u16) -> Function {
    let splitter = Splitter { register };
    copy_in_parts(src, |ty| splitter.cut(ty), |b, inst, args| splitter.emit(b, inst, args))
}

#[derive(Clone, Copy)]
struct Splitter {
    register: u16,
}

/// A lane, as its part and its place there.
type Lane = (Value, u16);

fn lanes_of(b: &Builder, parts: &[Value]) -> Vec<Lane> {
    parts.iter().flat_map(|&part| (0..b.ty(part).lanes).map(move |lane| (part, lane))).collect()
}

impl Splitter {
    fn cut(self, ty: Type) -> Vec<Type> {
        let most = part_lanes(ty, self.register);
        let starts = (0..ty.lanes).step_by(most.into());
        starts.map(|start| ty.with_lanes(most.min(ty.lanes - start))).collect()
    }

    fn emit(self, b: &mut Builder, &Inst { op, ty, .. }: &Inst, args: &[Parts]) -> Parts {
        let types = self.cut(ty);
        let part_bytes = |ty: Type| ty.size() * u64::from(part_lanes(ty, self.register));
        match op {
            Op::Load(mem) => {
                let offsets = (0..).step_by(part_bytes(ty) as usize);
                let load = |(offset, &ty)| {
                    let address = b.ptr_offset(args[0][0], offset);
                    b.load(ty, address, mem.at_offset(offset as u64))
                };
                offsets.zip(&types).map(load).collect()
            }
            Op::Store(mem) => {
                let offsets = (0..).step_by(part_bytes(b.ty(args[1][0])) as usize);
                for (offset, &part) in offsets.zip(&args[1]) {
                    let address = b.ptr_offset(args[0][0], offset);
                    b.store(address, part, mem.at_offset(offset as u64));
                }
                Vec::new()
            }
            Op::Splat => {
                let whole = b.splat(args[0][0], types[0].lanes);
                let part =
                    |&ty: &Type| if ty == types[0] { whole } else { b.splat(args[0][0], ty.lanes) };
                types.iter().map(part).collect()
            }
            Op::Build => {
                args.concat().chunks(types[0].lanes.into()).map(|lanes| b.build(lanes)).collect()
            }
            Op::Extract => {
                let lanes = lanes_of(b, &args[0]);
                let lane =
                    b.func.as_const(args[1][0]).expect("other lanes are picked through memory");
                vec![extract(b, lanes[lane as usize % lanes.len()])]
            }
            Op::Permute => {
                let lanes = lanes_of(b, &args[..2].concat());
                let picks = args[2..].iter().filter_map(|pick| b.func.as_const(pick[0]));
                let picked: Vec<_> = picks.map(|pick| lanes[pick as usize]).collect();
                self.regroup(b, &picked, types[0].lanes)
            }
            Op::MaskBits => {
                let mut bits = b.mask_bits(args[0][0]);
                for (index, &part) in (1..).zip(&args[0][1..]) {
                    let own = b.mask_bits(part);
                    let own = b.binary_const(
                        BinaryOp::Shl,
                        own,
                        index * u64::from(b.ty(args[0][0]).lanes),
                    );
                    bits = b.binary(BinaryOp::Or, bits, own);
                }
                vec![bits]
            }
            Op::Cast(_) if b.ty(args[0][0]).lanes != types[0].lanes => {
                let shorter = b.ty(args[0][0]).lanes.min(types[0].lanes);
                let pieces = self.regroup(b, &lanes_of(b, &args[0]), shorter);
                let converted =
                    each_part(b, op, &vec![ty.with_lanes(shorter); pieces.len()], &[pieces]);
                self.regroup(b, &lanes_of(b, &converted), types[0].lanes)
            }
            _ => each_part(b, op, &types, args),
        }
    }

    /// These lanes in parts of `count`.
    fn regroup(self, b: &mut Builder, lanes: &[Lane], count: u16) -> Parts {
        lanes.chunks(count.into()).map(|lanes| self.collect(b, lanes)).collect()
    }

    /// One part with these lanes. A permutation has two sources, so each further one takes another.
    fn collect(self, b: &mut Builder, lanes: &[Lane]) -> Value {
        let mut lanes = lanes.to_vec();
        loop {
            let first = lanes[0].0;
            let second = lanes.iter().map(|lane| lane.0).find(|&part| part != first);
            if second.is_none() && lanes == lanes_of(b, &[first]) {
                return first;
            }
            let sources = [first, second.unwrap_or(first)];
            let width = b.ty(sources[0]).lanes.max(b.ty(sources[1]).lanes);
            // A lane from a third source gets anything for now.
            let pick = |(at, &(part, lane)): (u16, &Lane)| match sources
                .iter()
                .position(|&source| source == part)
            {
                Some(source) => u64::from(source as u16 * width + lane),
                None => u64::from(at % width),
            };
            let [left, right] = sources.map(|source| pad(b, source, width));
            let merged = b.permute(left, right, (0..).zip(&lanes).map(pick));
            for (at, lane) in (0..).zip(&mut lanes).filter(|(_, lane)| sources.contains(&lane.0)) {
                *lane = (merged, at);
            }
        }
    }
}

/// A part with at least its own lanes first, out of `width`.
fn pad(b: &mut Builder, part: Value, width: u16) -> Value {
    if b.ty(part).lanes == width { part } else { b.permute(part, part, 0..width.into()) }
}

fn extract(b: &mut Builder, (part, lane): Lane) -> Value {
    match b.func.op(part) {
        Op::Const(bits) => b.constant(b.ty(part).lane(), bits),
        Op::Splat => b.func.args(part)[0],
        Op::Build => b.func.args(part)[usize::from(lane)],
        _ => b.lane(part, lane),
    }
}
