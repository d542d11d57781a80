//! Mask widening: turns each vector of `Bool` into one of integers that are all ones or none, as the
//! comparisons of a machine without mask registers give them.
//!
//! ```text
//! v1: boolx8 = flt v0, v9             v1: i32x8 = mask_of.flt v0, v9
//! v2: boolx8 = and v1, v8      =>     v2: i32x8 = and v1, v8
//! v3: f32x8 = select v2, v0, v9       v3: f32x8 = blend v2, v0, v9
//! ```
//!
//! Needs: `Any` and `All` are expanded, and no mask is in memory.
//! Promises: no vector of `Bool` is left.
//! Trap: a mask that passes between blocks as bits costs a pack and an unpack, which is why this is not
//! left to the generator.

use cruller_ir::cfg::Cfg;
use cruller_ir::*;
use cruller_opt::edit::{build, rewrite};
use cruller_target::MaskForm;
use rustc_hash::{FxHashMap, FxHashSet};

/// The lanes of a mask that nothing else decides, such as a block's parameter.
const WORD: Type = Type::I32;

fn is_mask(ty: Type) -> bool {
    ty.is_bool() && ty.is_vector()
}

pub fn run(func: &mut Function, form: MaskForm) {
    // Once arguments are replaced, these look like any other operation on integers.
    let reads_mask =
        |&inst: &Value| func.args(inst).first().is_some_and(|&arg| is_mask(func.ty(arg)));
    let readers: FxHashSet<_> = func.insts().filter(reads_mask).collect();
    let params = func.blocks.values().flat_map(|block| &block.params).copied();
    let params: FxHashSet<_> = params.filter(|&param| is_mask(func.ty(param))).collect();
    for &param in &params {
        func.values[param].ty.scalar = WORD.scalar;
    }
    let mut widener = Widener { form, fitted: FxHashMap::default() };
    rewrite(func, |b, inst| match is_mask(b.ty(inst)) {
        true => Some(widener.make(b, inst)),
        false => widener.read(b, inst, readers.contains(&inst)),
    });
    let order = Cfg::new(func).order;
    build(func, |b| {
        for block in order {
            b.block = block;
            let mut exit = b.func.blocks[block].take_exit();
            for edge in exit.edges_mut() {
                for (index, arg) in edge.args.iter_mut().enumerate() {
                    if params.contains(&b.func.blocks[edge.to].params[index]) {
                        *arg = widener.fit(b, *arg, WORD);
                    }
                }
            }
            b.func.blocks[block].exit = exit;
        }
    });
}

struct Widener {
    form: MaskForm,
    /// The masks that a block has already brought to some size of lane.
    fitted: FxHashMap<(Block, Value, Type), Value>,
}

impl Widener {
    /// The type of a mask for these lanes.
    fn mask_for(&self, data: Type) -> Type {
        let lane = if self.form == MaskForm::Lanes { Type::int_of_size(data.size()) } else { WORD };
        lane.with_lanes(data.lanes)
    }

    /// A mask, or a scalar `Bool`, with lanes of this type.
    fn fit(&mut self, b: &mut Builder, mask: Value, lane: Type) -> Value {
        let ty = lane.with_lanes(b.ty(mask).lanes);
        if let Some(number) = b.func.as_signed(mask) {
            return b.constant(ty, number as u64);
        }
        *self.fitted.entry((b.block, mask, ty)).or_insert_with(|| b.resize(mask, ty, true))
    }

    /// The masks with the lanes that they have, if they agree. A constant agrees with any.
    fn fit_together<const N: usize>(&mut self, b: &mut Builder, masks: [Value; N]) -> [Value; N] {
        let mut types = masks.iter().map(|&mask| b.ty(mask)).filter(|ty| !ty.is_bool());
        let lane = types.next().filter(|&first| types.all(|ty| ty == first)).unwrap_or(WORD);
        masks.map(|mask| self.fit(b, mask, lane))
    }

    /// What stands for an instruction that gives a mask.
    fn make(&mut self, b: &mut Builder, inst: Value) -> Value {
        let Inst { op, ty, args, .. } = b.func.values[inst].clone();
        match (op, &args[..]) {
            (Op::Compare(op), &[left, _]) => {
                b.inst(Op::MaskOf(op), self.mask_for(b.ty(left)), &args)
            }
            (Op::Binary(op), &[left, right]) => {
                let [left, right] = self.fit_together(b, [left, right]);
                b.binary(op, left, right)
            }
            (Op::Select, &[condition, yes, no]) if b.ty(condition).is_vector() => {
                let masks = self.fit_together(b, [condition, yes, no]);
                b.inst(Op::Blend, b.ty(masks[0]), &masks)
            }
            (Op::Select, &[condition, yes, no]) => {
                let [yes, no] = self.fit_together(b, [yes, no]);
                b.select(condition, yes, no)
            }
            (Op::Permute, &[first, second, ref picks @ ..]) => {
                let both = self.fit_together(b, [first, second]);
                b.inst(op, b.ty(both[0]).with_lanes(ty.lanes), &[&both, picks].concat())
            }
            (Op::Splat | Op::Build, truths) => {
                let lanes: Values = truths.iter().map(|&truth| self.fit(b, truth, WORD)).collect();
                b.inst(op, WORD.with_lanes(ty.lanes), &lanes)
            }
            _ => unreachable!("`{op}` gives no mask"),
        }
    }

    /// Changes an instruction that may take a mask, or gives what stands for it.
    fn read(&mut self, b: &mut Builder, inst: Value, begins_with_mask: bool) -> Option<Value> {
        let Inst { op, ty, args, .. } = b.func.values[inst].clone();
        match op {
            Op::MaskedLoad(..) | Op::MaskedStore(..) | Op::Gather(..) | Op::Scatter(..) => {
                let last = args.len() - 1;
                b.func.values[inst].args[last] = self.fit(b, args[last], WORD);
                None
            }
            _ if !begins_with_mask => None,
            Op::Select => {
                let mask = self.fit(b, args[0], self.mask_for(ty));
                Some(b.inst(Op::Blend, ty, &[mask, args[1], args[2]]))
            }
            Op::Cast(CastOp::SExt) => Some(self.fit(b, args[0], ty)),
            Op::Cast(CastOp::ZExt) => {
                let ones = self.fit(b, args[0], ty);
                Some(b.binary_const(BinaryOp::And, ones, 1))
            }
            Op::MaskBits => {
                let [mask] = self.fit_together(b, [args[0]]);
                Some(b.mask_bits(mask))
            }
            Op::Extract => {
                let [mask] = self.fit_together(b, [args[0]]);
                let lane = b.extract(mask, args[1]);
                Some(b.compare_const(CompareOp::Ne, lane, 0))
            }
            _ => unreachable!("`{op}` takes no mask"),
        }
    }
}
