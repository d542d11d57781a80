//! Estimates how many operations one group of a launch will run, before there is code for it.
//!
//! It follows the middle work-item of the first group through the function once, with the launch's own numbers. A
//! loop's trips follow from how fast the two sides of its test approach each other, and its body is taken at the
//! middle trip. With `m` = 1000, for the work-item 64:
//!
//! ```text
//! for (j = id; j < m; j++)        j - m is -936, -935, -934: 936 trips, and the middle one has j = 532
//!     for (i = 0; i < j; i++)     532 trips, so its body counts 936 * 532 times
//! ```
//!
//! Promises: nothing; it only decides when to compile. A loop that it cannot follow counts once.

use crate::given::{Given, Grid, by_value};
use crate::loops::exits;
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use std::cell::Cell;

/// The most operations that are followed to find one value.
const FUEL: u32 = 64;

/// The most calls that are followed in all. One that is not counts as one operation.
const MOST_CALLS: u32 = 256;

/// The operations of one group of a kernel, whose variables are promoted.
pub fn of_group(module: &Module, kernel: FuncId, grid: &Grid, args: &[Given]) -> f64 {
    let estimate = Estimate { module, grid, calls: Cell::new(MOST_CALLS) };
    let args: Vec<_> = args.iter().copied().map(Some).collect();
    estimate.of_call(kernel, &args) * grid.local.iter().product::<u64>() as f64
}

struct Estimate<'a> {
    module: &'a Module,
    grid: &'a Grid,
    calls: Cell<u32>,
}

impl Estimate<'_> {
    fn of_call(&self, id: FuncId, args: &[Option<Given>]) -> f64 {
        let func = &self.module.functions[id];
        if !func.is_defined() || self.calls.get() == 0 {
            return 0.0;
        }
        self.calls.set(self.calls.get() - 1);
        let flow = &Flow::new(func);
        let mut walk = Walk { func, flow, grid: self.grid, args, params: SecondaryMap::new() };
        for (&param, arg) in func.blocks[func.entry()].params.iter().zip(args) {
            if let Some(Given::Bits(bits)) = *arg {
                walk.params[param] = Some(bits & func.ty(param).mask());
            }
        }
        // How likely each block is, whatever the trips of the loops around it.
        let mut chances = SecondaryMap::<Block, f64>::new();
        chances[func.entry()] = 1.0;
        let mut trips = vec![1.0; flow.loops.loops.len()];
        let mut sum = 0.0;
        for &block in &flow.cfg.order {
            if chances[block] == 0.0 {
                continue;
            }
            if let Some(index) = flow.loops.headed_by(block) {
                trips[index] = walk.enter_loop(index);
            }
            let operations = func.blocks[block].insts.iter().map(|&inst| match func.op(inst) {
                Op::Call(callee) => {
                    let given = |&arg: &Value| walk.value(arg).map(Given::Bits);
                    let args: Vec<_> = func.args(inst).iter().map(given).collect();
                    1.0 + self.of_call(callee, &args)
                }
                _ => 1.0,
            });
            let runs: f64 = flow.loops.around(block).map(|index| trips[index]).product();
            sum += chances[block] * runs * operations.sum::<f64>();
            for (edge, share) in walk.ways_on(block) {
                walk.pass(edge, chances[edge.to] == 0.0);
                chances[edge.to] = (chances[edge.to] + chances[block] * share).min(1.0);
            }
        }
        sum
    }
}

struct Walk<'a> {
    func: &'a Function,
    flow: &'a Flow,
    grid: &'a Grid,
    args: &'a [Option<Given<'a>>],
    /// The parameters of the blocks that have been reached.
    params: SecondaryMap<Value, Option<u64>>,
}

impl<'a> Walk<'a> {
    fn value(&self, value: Value) -> Option<u64> {
        self.follow(value, &Cell::new(FUEL))
    }

    fn follow(&self, value: Value, fuel: &Cell<u32>) -> Option<u64> {
        let func = self.func;
        if let Some(bits) = func.as_const(value).or(self.params[value]) {
            return Some(bits);
        }
        fuel.set(fuel.get().checked_sub(1)?);
        let Inst { op, ty, ref args, .. } = func.values[value];
        match op {
            Op::Query(query, axis) => self.query(query, axis.into()),
            Op::Load(_) => by_value(func, |arg| *self.args.get(arg)?, args[0], ty),
            Op::PtrAdd(scale) => {
                let index = func.ty(args[1]).signed(self.follow(args[1], fuel)?) as u64;
                Some(self.follow(args[0], fuel)?.wrapping_add(index.wrapping_mul(scale)))
            }
            _ => fold::evaluate(func, op, ty, args, |arg| self.follow(arg, fuel)),
        }
    }

    fn query(&self, query: Query, axis: usize) -> Option<u64> {
        let Grid { offset, global, local } = self.grid;
        let size = *local.get(axis)?.min(&global[axis]);
        Some(match query {
            Query::GlobalId => offset[axis].wrapping_add(size / 2),
            Query::LocalId => size / 2,
            Query::GroupId => 0,
            Query::GlobalOffset => offset[axis],
            Query::GlobalSize => global[axis],
            Query::NumGroups => self.grid.groups(axis),
            Query::LocalSize | Query::EnqueuedLocalSize => size,
            _ => return None,
        })
    }

    /// The edges that lead on from a block, each with its share. The test of a loop goes both ways in full.
    fn ways_on(&self, block: Block) -> Vec<(&'a Edge, f64)> {
        let Flow { cfg, loops, .. } = self.flow;
        let exit = &self.func.blocks[block].exit;
        let leaves = |edge: &Edge| loops.of(block).is_some_and(|own| !loops.contains(own, edge.to));
        let shares = match exit {
            Exit::Branch(condition, edges) if !edges.iter().any(leaves) => {
                let chance = self.value(*condition).map_or(0.5, |holds| holds as f64);
                [chance, 1.0 - chance]
            }
            _ => [1.0; 2],
        };
        let ways = exit.edges().iter().zip(shares);
        ways.filter(|&(edge, share)| share > 0.0 && !cfg.retreats(block, edge.to)).collect()
    }

    /// A parameter stays known only if every way to its block gives it the same value.
    fn pass(&mut self, edge: &Edge, is_first: bool) {
        for (&param, &arg) in self.func.blocks[edge.to].params.iter().zip(&edge.args) {
            let bits = self.value(arg);
            self.params[param] = bits.filter(|_| is_first || self.params[param] == bits);
        }
    }

    /// Gives a loop's trips, and takes its variables from their first values to those of the middle trip.
    fn enter_loop(&mut self, index: usize) -> f64 {
        let (func, Flow { cfg, loops, .. }) = (self.func, self.flow);
        let header = loops.loops[index].header;
        let params = &func.blocks[header].params;
        let latches = cfg.preds[header].iter().filter(|pred| loops.contains(index, pred.0));
        let nexts: Vec<_> = latches.map(|&edge| &func.edge(edge).args).collect();
        let test = match exits(func, self.flow, index)[..] {
            [(block, _)] => func.blocks[block].exit.operands().first().copied(),
            _ => None,
        };
        // The variables, and the gap in the test, on each of the first three trips.
        let mut variables = Vec::new();
        let gaps = [(); 3].map(|()| {
            variables.push(params.iter().map(|&param| self.params[param]).collect::<Vec<_>>());
            let gap = test.and_then(|test| self.gap(test));
            let next = |at: usize| {
                let first = self.value(nexts[0][at]);
                first.filter(|_| nexts.iter().all(|args| args[at] == nexts[0][at]))
            };
            let values: Vec<_> = (0..params.len()).map(next).collect();
            params.iter().zip(values).for_each(|(&param, bits)| self.params[param] = bits);
            gap
        });
        let trips = progression(gaps).and_then(|(gap, step)| gap.checked_div(step)?.checked_neg());
        let trips = trips.unwrap_or(1).max(1);
        for (at, &param) in params.iter().enumerate() {
            let ty = func.ty(param);
            let values = [0, 1, 2].map(|trip| variables[trip][at].map(|bits| ty.signed(bits)));
            let middle =
                |(start, step): (i64, i64)| start.wrapping_add(step.wrapping_mul(trips / 2));
            self.params[param] = progression(values).map(|own| middle(own) as u64 & ty.mask());
        }
        trips as f64
    }

    /// How far apart the two sides of a comparison of integers are.
    fn gap(&self, test: Value) -> Option<i64> {
        let (Op::Compare(_), &[left, right]) = (self.func.op(test), self.func.args(test)) else {
            return None;
        };
        let ty = Some(self.func.ty(left)).filter(|ty| !ty.is_float())?;
        Some(ty.signed(self.value(left)?.wrapping_sub(self.value(right)?) & ty.mask()))
    }
}

/// The start and the step of three numbers that rise or fall evenly.
fn progression([first, second, third]: [Option<i64>; 3]) -> Option<(i64, i64)> {
    let step = second?.wrapping_sub(first?);
    (third?.wrapping_sub(second?) == step).then_some((first?, step))
}
