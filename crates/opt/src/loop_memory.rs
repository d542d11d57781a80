//! Scalar promotion and the hoisting of invariant loads: keeps in a register what a loop accesses at one
//! address throughout.
//!
//! ```text
//! for (k = 0; k < n; k++)             if (0 < n) { scale = *s; sum = *p; }
//!     *p += *s * a[k];         =>     for (k = 0; k < n; k++) sum += scale * a[k];
//!                                     if (0 < n) *p = sum;
//! ```
//!
//! Needs: constants have been taken out of addresses. Polling is exposed, so a loop that waits for another
//! work-item has a volatile access, and is left alone like any that orders memory.
//! Promises: no load or store is added to a path that had none at that address. Variables are left for
//! [`crate::promote`].
//! Trap: an outer loop shows what it can keep only once the inner one is tidied, so this runs in rounds.

use crate::alias::Place;
use crate::edit::{Storage, Variable, build, rewrite};
use crate::invariants::Invariants;
use crate::loops::{canonicalise, exits};
use crate::provenance::{Objects, Provenance};
use cruller_ir::cfg::Flow;
use cruller_ir::*;

/// More places than this would only be spilled again.
const MOST_KEPT: usize = 32;

/// Which of these functions, callees first, touch no memory but private and constant.
pub fn private_functions(module: &Module, order: &[FuncId]) -> SecondaryMap<FuncId, bool> {
    let mut is_private = SecondaryMap::new();
    for &id in order {
        let func = &module.functions[id];
        is_private[id] = func.is_defined()
            && func.insts().all(|inst| match func.op(inst) {
                Op::Load(mem) | Op::Store(mem) => {
                    matches!(mem.space, Space::Private | Space::Constant)
                        || matches!(func.op(root(func, func.args(inst)[0])), Op::SlotAddr(_))
                }
                Op::Call(callee) => is_private[callee],
                op => !op.has_effect(),
            });
    }
    is_private
}

/// Treats one level of each loop nest, and says whether it changed any.
pub fn run(func: &mut Function, objects: Objects, is_private: &SecondaryMap<FuncId, bool>) -> bool {
    let flow = canonicalise(func);
    if !flow.loops.reducible || flow.loops.loops.is_empty() {
        return false;
    }
    let provenance = Provenance::new(func, &flow.cfg, objects);
    let survey = Survey { func, flow: &flow, objects, provenance, is_private };
    let mut touched = vec![false; flow.loops.loops.len()];
    let mut changes = Vec::new();
    for (index, data) in flow.loops.loops.iter().enumerate() {
        if let Some(change) = (!touched[index]).then(|| survey.change(index)).flatten() {
            flow.loops.around(data.header).for_each(|outer| touched[outer] = true);
            changes.push(change);
        }
    }
    let mut variables = SecondaryMap::new();
    let is_changed = !changes.is_empty();
    build(func, |b| changes.into_iter().for_each(|change| change.apply(b, &mut variables)));
    if is_changed {
        rewrite(func, |b, inst| {
            let variable: Variable = variables[inst]?;
            if b.func.op(inst).is_load() {
                return Some(variable.get(b));
            }
            variable.set(b, b.func.args(inst)[1]);
            Some(inst)
        });
    }
    is_changed
}

/// When an access is sure to run before the loop ends.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    Never,
    /// If the header's test passes once.
    IfEntered,
    Always,
}

struct Access {
    inst: Value,
    place: Place,
    is_store: bool,
    certainty: Certainty,
}

/// A place that moves into a variable.
struct Kept {
    accesses: Vec<Value>,
    accessed: Certainty,
    /// `None` if the loop only reads it.
    stored: Option<Certainty>,
}

struct Change {
    header: Block,
    preheader: Block,
    /// Each with the block that it leads to.
    exits: Vec<(EdgeId, Block)>,
    invariants: Invariants,
    kept: Vec<Kept>,
}

struct Survey<'a> {
    func: &'a Function,
    flow: &'a Flow,
    objects: Objects<'a>,
    provenance: Provenance<'a>,
    is_private: &'a SecondaryMap<FuncId, bool>,
}

impl Survey<'_> {
    fn change(&self, index: usize) -> Option<Change> {
        let Survey { func, flow, objects, .. } = *self;
        let data = &flow.loops.loops[index];
        let &[(preheader, _), (latch, _)] = &flow.cfg.preds[data.header][..] else { return None };
        let invariants = Invariants::new(func, &data.blocks);
        let exits = exits(func, flow, index);
        let can_foresee = has_pure_test(func, data.header);
        let certainty = |block| {
            let precedes = |end| flow.dominators.dominates(block, end);
            let mut earlier_exits = exits.iter().map(|exit| exit.0).filter(|&end| !precedes(end));
            match earlier_exits.clone().next() {
                _ if !precedes(latch) => Certainty::Never,
                None => Certainty::Always,
                _ if can_foresee && earlier_exits.all(|end| end == data.header) => {
                    Certainty::IfEntered
                }
                _ => Certainty::Never,
            }
        };
        let mut accesses = Vec::new();
        let mut has_call = false;
        for &block in &data.blocks {
            let certainty = certainty(block);
            for &inst in &func.blocks[block].insts {
                match (func.op(inst), objects.place_of(func, inst)) {
                    (op, Some(place)) => {
                        let place =
                            Place { object: self.provenance.of(place.base).object, ..place };
                        accesses.push(Access { inst, place, is_store: !op.is_load(), certainty });
                    }
                    (Op::Call(callee), _) if self.is_private[callee] => has_call = true,
                    (op, _) if op.has_effect() => return None,
                    _ => {}
                }
            }
        }
        let mut places: Vec<Place> = Vec::new();
        for Access { place, certainty, .. } in &accesses {
            let is_exposed = has_call && matches!(place.space, Space::Private | Space::Generic);
            if *certainty > Certainty::Never
                && !is_exposed
                && places.len() < MOST_KEPT
                && invariants.contains(place.base)
                && !places.iter().any(|known| known.is_same(place))
            {
                places.push(*place);
            }
        }
        let kept: Vec<_> = places.iter().filter_map(|place| self.keep(place, &accesses)).collect();
        let exits = exits.into_iter().map(|exit| (exit, func.edge(exit).to)).collect();
        (!kept.is_empty()).then_some(Change {
            header: data.header,
            preheader,
            exits,
            invariants,
            kept,
        })
    }

    fn keep(&self, place: &Place, accesses: &[Access]) -> Option<Kept> {
        let (own, others): (Vec<_>, Vec<_>) =
            accesses.iter().partition(|access| access.place.is_same(place));
        let stored = own.iter().filter(|own| own.is_store).map(|own| own.certainty).max();
        let disturbs = |other: &&Access| {
            (other.is_store || stored.is_some()) && self.objects.may_overlap(place, &other.place)
        };
        if stored == Some(Certainty::Never) || others.iter().any(disturbs) {
            return None;
        }
        let accessed = own.iter().map(|own| own.certainty).max()?;
        Some(Kept { accesses: own.iter().map(|own| own.inst).collect(), accessed, stored })
    }
}

/// Whether a header's branch can be worked out before the loop.
fn has_pure_test(func: &Function, header: Block) -> bool {
    let data = &func.blocks[header];
    let mut needed: Vec<_> = data.exit.operands().to_vec();
    data.insts.iter().rev().all(|inst| {
        let is_needed = needed.contains(inst);
        needed.extend(func.args(*inst).iter().filter(|_| is_needed));
        !is_needed || func.op(*inst).is_pure()
    })
}

/// Runs `emit` at the end of the builder's block if `condition` holds, or always if there is none.
fn when(b: &mut Builder, condition: Option<Value>, mut emit: impl FnMut(&mut Builder)) {
    let Some(condition) = condition else { return emit(b) };
    b.either(condition, |b, holds| {
        holds.then(|| emit(b));
        None
    });
}

impl Change {
    fn apply(mut self, b: &mut Builder, variables: &mut SecondaryMap<Value, Option<Variable>>) {
        b.block = self.preheader;
        let onwards = b.func.blocks[b.block].take_exit();
        let is_entered = self.is_entered(b, &onwards);
        let guard = |certainty| is_entered.filter(|_| certainty == Certainty::IfEntered);
        let mut homes = Vec::new();
        for Kept { accesses, .. } in &self.kept {
            let Inst { op, ref args, loc, .. } = b.func.values[accesses[0]];
            let (Op::Load(mem) | Op::Store(mem)) = op else { unreachable!("it has a place") };
            let address = args[0];
            let ty = b.func.accessed_type(accesses[0]);
            let variable = Variable::new(&mut b.func, ty);
            accesses.iter().for_each(|&access| variables[access] = Some(variable));
            homes.push((variable, self.invariants.before_loop(b, address), ty, mem, loc));
        }
        for certainty in [Certainty::Always, Certainty::IfEntered] {
            when(b, guard(certainty), |b| {
                for (kept, &(variable, address, ty, mem, loc)) in self.kept.iter().zip(&homes) {
                    if kept.accessed == certainty {
                        b.loc = loc;
                        let value = b.load(ty, address, mem);
                        variable.set(b, value);
                    }
                }
            });
        }
        b.exit(onwards);
        for &((from, _), exit) in &self.exits {
            b.block = exit;
            let onwards = b.func.blocks[exit].take_exit();
            for certainty in [Certainty::Always, Certainty::IfEntered] {
                when(b, guard(certainty).filter(|_| from == self.header), |b| {
                    for (kept, &(variable, address, _, mem, loc)) in self.kept.iter().zip(&homes) {
                        if kept.stored == Some(certainty) {
                            b.loc = loc;
                            let value = variable.get(b);
                            b.store(address, value, mem);
                        }
                    }
                });
            }
            b.exit(onwards);
        }
    }

    /// Whether the header's first test passes, if some place depends on that.
    fn is_entered(&mut self, b: &mut Builder, entry: &Exit) -> Option<Value> {
        let is_guarded =
            |kept: &Kept| [Some(kept.accessed), kept.stored].contains(&Some(Certainty::IfEntered));
        self.kept.iter().find(|kept| is_guarded(kept))?;
        let &((_, leaving), _) = self.exits.iter().find(|exit| exit.0.0 == self.header)?;
        let header = &b.func.blocks[self.header];
        for (&param, &start) in header.params.iter().zip(&entry.edges()[0].args) {
            self.invariants.start_with(param, start);
        }
        let condition = header.exit.operands()[0];
        let first = self.invariants.before_loop(b, condition);
        Some(if leaving == 0 { b.not(first) } else { first })
    }
}
