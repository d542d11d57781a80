//! What is known of the functions that stay calls, and which vector versions of them have been asked for.

use crate::cost;
use crate::private::{self, Interleaved};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_target::Costs;
use std::cell::RefCell;

/// Past this many versions of a function at one width, all its arguments count as varying.
const MOST_VERSIONS: usize = 3;

/// A function for one row of lanes. See [`crate::calls`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub callee: FuncId,
    pub width: u16,
    /// The step of each argument between lanes, or `None` if it varies.
    pub steps: Vec<Option<i64>>,
}

#[derive(Debug, Default)]
pub struct Callees {
    /// Which give results that depend on their arguments alone, with no effect.
    pub pure: SecondaryMap<FuncId, bool>,
    /// Those of them that read nothing which a kernel can write.
    arithmetic: SecondaryMap<FuncId, bool>,
    /// The slots of one call, for those that can be vectorised.
    slots: SecondaryMap<FuncId, Option<f64>>,
    pub interleaved: Interleaved,
    size: usize,
    private_bytes: u64,
    /// Versions get the ids after the module's functions, in this order.
    versions: RefCell<Vec<Version>>,
    first_version: usize,
}

impl Callees {
    /// `order` has the defined functions that `kernel` reaches, callees first.
    pub fn new(
        module: &Module,
        kernel: &Function,
        order: &[FuncId],
        vectorising: Option<&Costs>,
    ) -> Callees {
        let mut this = Callees { first_version: module.functions.len(), ..Callees::default() };
        for &id in order {
            let func = &module.functions[id];
            let is_own = |inst| matches!(func.op(root(func, func.args(inst)[0])), Op::SlotAddr(_));
            this.pure[id] = func.insts().all(|inst| match func.op(inst) {
                Op::Store(_) => is_own(inst),
                Op::Call(callee) => this.pure[callee],
                op => !op.has_effect(),
            });
            this.arithmetic[id] = this.pure[id]
                && func.insts().all(|inst| match func.op(inst) {
                    Op::Load(mem) => mem.space == Space::Constant || is_own(inst),
                    Op::Call(callee) => this.arithmetic[callee],
                    _ => true,
                });
            let can_vectorise = || func.inline != Inline::Cold && Flow::new(func).loops.reducible;
            if let Some(costs) = vectorising.filter(|_| can_vectorise()) {
                this.slots[id] = Some(cost::callee_slots(func, costs, |op| this.slots(op)));
                this.size += func.size();
                this.private_bytes += func.slots.values().map(|slot| slot.size).sum::<u64>();
            }
        }
        let vectorised = order.iter().copied().filter(|&id| this.slots[id].is_some());
        this.interleaved = private::across_calls(module, kernel, &vectorised.collect::<Vec<_>>());
        this
    }

    pub fn is_arithmetic(&self, callee: FuncId) -> bool {
        self.arithmetic[callee]
    }

    /// The work of an operation, if it is a call that can be vectorised.
    pub fn slots(&self, op: Op) -> Option<f64> {
        let Op::Call(callee) = op else { return None };
        self.slots[callee]
    }

    /// The operations of all that can be vectorised.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The same for one lane's private variables.
    pub fn private_bytes(&self) -> u64 {
        self.private_bytes
    }

    /// The version that serves for `wanted`, and the id that it will have.
    pub fn request(&self, mut wanted: Version) -> (FuncId, Version) {
        let mut versions = self.versions.borrow_mut();
        let is_alike =
            |other: &&Version| (other.callee, other.width) == (wanted.callee, wanted.width);
        if !versions.contains(&wanted) && versions.iter().filter(is_alike).count() >= MOST_VERSIONS
        {
            wanted.steps.fill(None);
        }
        let at = versions.iter().position(|other| *other == wanted).unwrap_or(versions.len());
        if at == versions.len() {
            versions.push(wanted.clone());
        }
        (FuncId::new(self.first_version + at), wanted)
    }

    /// The version that was asked for in this place.
    pub fn requested(&self, at: usize) -> Option<Version> {
        self.versions.borrow().get(at).cloned()
    }
}
