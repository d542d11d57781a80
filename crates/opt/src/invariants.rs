//! Loop invariance: which values a loop does not change, and how to get them before it.

use cruller_ir::*;
use rustc_hash::FxHashMap;

#[derive(Debug)]
pub struct Invariants {
    /// Whether each value that the loop defines is invariant.
    own: FxHashMap<Value, bool>,
    /// The copies that have been made before the loop.
    copies: FxHashMap<Value, Value>,
}

impl Invariants {
    /// `blocks` are the loop's, in reverse postorder.
    pub fn new(func: &Function, blocks: &[Block]) -> Invariants {
        let mut this = Invariants { own: FxHashMap::default(), copies: FxHashMap::default() };
        for data in blocks.iter().map(|&block| &func.blocks[block]) {
            this.own.extend(data.params.iter().map(|&param| (param, false)));
            for &inst in &data.insts {
                let is_invariant = func.op(inst).is_pure()
                    && func.args(inst).iter().all(|&arg| this.contains(arg));
                this.own.insert(inst, is_invariant);
            }
        }
        this
    }

    pub fn contains(&self, value: Value) -> bool {
        self.own.get(&value) != Some(&false)
    }

    /// Says what one of the header's parameters is in the first iteration.
    pub fn start_with(&mut self, param: Value, value: Value) {
        self.copies.insert(param, value);
    }

    /// What a value is in the first iteration, computed where `b` is. Each call's place must dominate
    /// those of later calls. Needs: it comes by pure operations from invariants and known parameters.
    pub fn before_loop(&mut self, b: &mut Builder, value: Value) -> Value {
        if !self.own.contains_key(&value) {
            return value;
        }
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        let Inst { op, ty, args, .. } = b.func.values[value].clone();
        let args: Values = args.iter().map(|&arg| self.before_loop(b, arg)).collect();
        let copy = b.inst(op, ty, &args);
        self.copies.insert(value, copy);
        copy
    }
}
