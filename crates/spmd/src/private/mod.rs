//! Privatisation: gives each lane its own copy of the private variables that stay in memory.
//!
//! An array is interleaved: the lanes' copies of one element lie side by side, so that a uniform
//! index makes one vector access.
//!
//! ```text
//! int a[3], two lanes:    interleaved  a0 a0' a1 a1' a2 a2'      whole copies  a0 a1 a2 a0' a1' a2'
//! ```
//!
//! Needs: variables that can be promoted have been.
//! Promises: each use of a slot's address is the lane's own, by [`Env::Lane`].
//! Trap: interleaving scales every offset, so it needs every pointer into the variable to be in sight, here or
//! in a vectorised callee. A variable whose address escapes has one whole copy per lane instead.

mod survey;

pub use survey::{Interleaved, across_calls};

use cruller_ir::*;
use cruller_opt::edit;
use rustc_hash::FxHashMap;
use survey::{Owner, Survey};

/// What has been decided for the variables that cross calls.
#[derive(Clone, Copy)]
pub struct Across<'a> {
    pub interleaved: &'a Interleaved,
    /// The function at hand, unless it is the kernel's.
    pub own: Option<FuncId>,
}

/// The size of the elements of each owner that is interleaved.
fn elements(survey: &Survey, across: Across) -> FxHashMap<Owner, u64> {
    let own_param = |index| across.interleaved.get(&(across.own?, index)).copied();
    let decide = |(&owner, uses): (&Owner, &survey::Use)| match owner {
        Owner::Param(index) => Some((owner, own_param(index)?)),
        Owner::Slot(_) => Some((owner, uses.element()?)),
    };
    let mut elements: FxHashMap<_, _> = survey.uses.iter().filter_map(decide).collect();
    for &(owner, callee, index) in &survey.passed {
        let Some(owner) = owner else { continue };
        match across.interleaved.get(&(callee, index)) {
            Some(&element) => elements.insert(owner, element),
            None => elements.remove(&owner),
        };
    }
    elements
}

/// What has moved to the frame.
#[derive(Default)]
pub struct Frame {
    pub bytes: u64,
    /// Their paths begin at a pointer to the frame.
    pub variables: Vec<debug::Variable>,
}

/// Lays out the slots for `width` lanes. With `in_frame` they move to the frame, which outlives barriers.
pub fn run(func: &mut Function, across: Across, width: u16, in_frame: bool) -> Frame {
    if func.slots.is_empty() && across.own.is_none() || width == 1 && !in_frame {
        return Frame::default();
    }
    let is_interleaved =
        |index| across.own.is_some_and(|id| across.interleaved.contains_key(&(id, index)));
    let survey = Survey::new(func, is_interleaved);
    let elements = if width > 1 { elements(&survey, across) } else { FxHashMap::default() };
    let width = u64::from(width);
    let element = |slot: Slot| elements.get(&Owner::Slot(slot)).copied();
    edit::rewrite(func, |b, inst| {
        let owner = survey.owners[*b.func.args(inst).first()?]?;
        let element = *elements.get(&owner)?;
        let has_smaller =
            survey.uses.get(&owner).is_some_and(|uses| !uses.sizes.is_multiple_of(element));
        match b.func.op(inst) {
            Op::PtrAdd(scale) if !has_smaller => {
                b.func.values[inst].op = Op::PtrAdd(scale.wrapping_mul(width))
            }
            Op::Load(_) | Op::Store(_) if has_smaller => {
                b.func.values[inst].args[0] =
                    within_element(b, b.func.args(inst)[0], element, width);
            }
            Op::Load(mem) | Op::Store(mem) if b.func.accessed_type(inst).size() > element => {
                return Some(in_pieces(b, inst, mem, element, width));
            }
            _ => {}
        }
        None
    });
    let mut moved_out = Frame::default();
    let mut starts = SecondaryMap::<Slot, Option<Value>>::new();
    let old_values = func.values.len();
    edit::prepend(func, |b| {
        let [lane, frame] = [Env::Lane, Env::Frame].map(|env| b.env(env));
        for slot in b.func.slots.keys() {
            let SlotData { size, align, .. } = b.func.slots[slot];
            let size = size.max(1).next_multiple_of(align.max(element(slot).unwrap_or(1)));
            let data = &mut b.func.slots[slot];
            data.size = size * width;
            data.align = if width > 1 { align.max(64) } else { align };
            // A debugger could not tell the lanes' copies apart.
            let variables = std::mem::take(&mut data.variables).into_iter().filter(|_| width == 1);
            let start = if in_frame {
                let offset = moved_out.bytes.next_multiple_of(data.align);
                moved_out.bytes = offset + data.size;
                for mut variable in variables {
                    variable.path.insert(0, offset);
                    moved_out.variables.push(variable);
                }
                b.ptr_offset(frame, offset as i64)
            } else {
                // A value of its own, or the replacing below would reach this use too.
                b.func.add_value(Op::SlotAddr(slot), Type::PTR, &[], Loc::default())
            };
            starts[slot] = Some(b.ptr_add(start, lane, element(slot).unwrap_or(size)));
        }
    });
    let old = func.values.iter().take(old_values);
    let moved: Vec<_> = old
        .map(|(_, inst)| if let Op::SlotAddr(slot) = inst.op { starts[slot] } else { None })
        .collect();
    func.map_uses(|value| moved.get(value.index()).copied().flatten().unwrap_or(value));
    moved_out
}

/// The interleaved address of an access that may be smaller than an element.
fn within_element(b: &mut Builder, mut pointer: Value, element: u64, width: u64) -> Value {
    let mut whole = Vec::new();
    let mut part = b.constant(Type::I64, 0);
    while let (Op::PtrAdd(scale), &[base, index]) = (b.func.op(pointer), b.func.args(pointer)) {
        if scale % element == 0 {
            whole.push((index, scale));
        } else {
            let bytes = b.binary_const(BinaryOp::Mul, index, scale);
            part = b.binary(BinaryOp::Add, part, bytes);
        }
        pointer = base;
    }
    whole.push((b.binary_const(BinaryOp::AShr, part, element.ilog2().into()), element));
    let start = whole.into_iter().fold(pointer, |pointer, (index, scale)| {
        b.ptr_add(pointer, index, scale.wrapping_mul(width))
    });
    let rest = b.binary_const(BinaryOp::And, part, element - 1);
    b.ptr_add(start, rest, 1)
}

/// Splits an access that is larger than an element, and gives what stands for it.
fn in_pieces(b: &mut Builder, access: Value, mem: Mem, element: u64, width: u64) -> Value {
    let ty = b.func.accessed_type(access);
    let [piece, whole] = [element, ty.size()].map(Type::int_of_size);
    let mem = mem.at_offset(element);
    let args = Values::from_slice(b.func.args(access));
    let mut bits = args.get(1).map(|&stored| b.reinterpret(stored, whole));
    for offset in (0..ty.size()).step_by(element as usize) {
        let address = b.ptr_offset(args[0], (offset * width) as i64);
        if let (Some(stored), [_, _]) = (bits, &args[..]) {
            let part = b.binary_const(BinaryOp::LShr, stored, 8 * offset);
            let part = b.resize(part, piece, false);
            b.store(address, part, mem);
        } else {
            let part = b.load(piece, address, mem);
            let part = b.resize(part, whole, false);
            let part = b.binary_const(BinaryOp::Shl, part, 8 * offset);
            bits = Some(bits.map_or(part, |lower| b.binary(BinaryOp::Or, lower, part)));
        }
    }
    b.reinterpret(bits.expect("it has pieces"), ty)
}
