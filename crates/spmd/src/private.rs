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
//! Trap: interleaving scales every offset, so it needs every pointer into the variable to be in sight.
//! A variable whose address escapes has one whole copy per lane instead.

use cruller_ir::*;
use cruller_opt::edit;

/// What a function does with one slot.
#[derive(Clone, Copy, Default)]
struct Use {
    /// The sizes of the accesses, as a set of bits.
    sizes: u64,
    escapes: bool,
    /// Whether a pointer into it passes through a select or a block parameter.
    merges: bool,
}

impl Use {
    /// The size of an element, if the slot can be interleaved.
    fn element(self) -> Option<u64> {
        let possible = !self.escapes && (self.sizes.is_power_of_two() || !self.merges);
        possible.then(|| 1 << self.sizes.max(1).ilog2())
    }
}

struct Survey {
    owners: SecondaryMap<Value, Option<Slot>>,
    uses: SecondaryMap<Slot, Use>,
}

impl Survey {
    fn new(func: &Function) -> Survey {
        let mut survey = Survey { owners: SecondaryMap::new(), uses: SecondaryMap::new() };
        for (value, inst) in &func.values {
            if let Op::SlotAddr(slot) = inst.op {
                survey.owners[value] = Some(slot);
            }
        }
        // Each pair is a pointer and one that it may be derived from.
        let mut flows = Vec::new();
        for block in func.blocks.values() {
            for &inst in &block.insts {
                match (func.op(inst), func.args(inst)) {
                    (Op::PtrAdd(_), &[base, _]) => flows.push((inst, base)),
                    (Op::Select, &[_, yes, no]) if func.ty(inst).is_ptr() => {
                        flows.extend([(inst, yes), (inst, no)])
                    }
                    _ => {}
                }
            }
            let passed = block
                .exit
                .edges()
                .iter()
                .flat_map(|edge| func.blocks[edge.to].params.iter().zip(&edge.args));
            flows.extend(
                passed.map(|(&param, &arg)| (param, arg)).filter(|flow| func.ty(flow.0).is_ptr()),
            );
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(to, from) in &flows {
                if survey.owners[to].is_none() && survey.owners[from].is_some() {
                    survey.owners[to] = survey.owners[from];
                    changed = true;
                }
            }
        }
        for (to, from) in flows {
            let mixed = survey.owners[to] != survey.owners[from];
            for slot in [survey.owners[to], survey.owners[from]].into_iter().flatten() {
                survey.uses[slot].escapes |= mixed;
                survey.uses[slot].merges |= !matches!(func.op(to), Op::PtrAdd(_));
            }
        }
        func.insts().for_each(|inst| survey.note(func, inst));
        survey
    }

    fn note(&mut self, func: &Function, inst: Value) {
        let args = func.args(inst);
        for (index, slot) in
            args.iter().enumerate().filter_map(|(index, &arg)| Some((index, self.owners[arg]?)))
        {
            match (func.op(inst), index) {
                (Op::PtrAdd(_) | Op::Select, _) => {}
                (Op::Compare(_), _) if self.owners[args[0]] == self.owners[args[1]] => {
                    self.uses[slot].merges = true
                }
                (Op::Load(mem) | Op::Store(mem), 0) => {
                    let size = func.accessed_type(inst).size();
                    self.uses[slot].sizes |= size;
                    self.uses[slot].escapes |=
                        u64::from(mem.align).min(func.slots[slot].align) < size;
                }
                _ => self.uses[slot].escapes = true,
            }
        }
    }
}

/// Lays out the slots for `width` lanes. With `in_frame` they move to the frame, which outlives
/// barriers, and its size is returned.
pub fn run(func: &mut Function, width: u16, in_frame: bool) -> u64 {
    if func.slots.is_empty() || width == 1 && !in_frame {
        return 0;
    }
    let survey = Survey::new(func);
    let width = u64::from(width);
    let element = |slot: Slot| survey.uses[slot].element().filter(|_| width > 1);
    let owner = |pointer: Value| {
        survey.owners[pointer].and_then(|slot| Some((survey.uses[slot], element(slot)?)))
    };
    edit::rewrite(func, |b, inst| {
        match (b.func.op(inst), b.func.args(inst).first().and_then(|&pointer| owner(pointer))) {
            (Op::PtrAdd(scale), Some((uses, element))) if uses.sizes <= element => {
                b.func.values[inst].op = Op::PtrAdd(scale.wrapping_mul(width))
            }
            (Op::Load(_) | Op::Store(_), Some((uses, element))) if uses.sizes > element => {
                b.func.values[inst].args[0] =
                    within_element(b, b.func.args(inst)[0], element, width);
            }
            _ => {}
        }
        None
    });
    let mut frame_bytes = 0u64;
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
            let start = if in_frame {
                let offset = frame_bytes.next_multiple_of(data.align);
                frame_bytes = offset + data.size;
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
    frame_bytes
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
