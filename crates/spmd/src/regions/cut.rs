//! Ends the function at each barrier with saves, and starts it again after each with restores.

use super::areas::{self, Areas, Webs};
use super::barriers::{Cut, reach};
use super::live::Keep;
use crate::saved::NEXT_REGION;
use cruller_ir::cfg::Cfg;
use cruller_ir::*;
use cruller_opt::edit::{self, Copier, Storage, Variable};
use rustc_hash::FxHashMap;

/// The function with its barriers cut, from which each region is copied.
pub struct Cutter {
    b: Builder,
    /// The definitions before uses were made to read variables.
    original: PrimaryMap<Value, Inst>,
    keeps: SecondaryMap<Value, Option<Keep>>,
    /// A value that crosses a barrier is defined anew after it, so its uses read a variable.
    variables: SecondaryMap<Value, Option<Variable>>,
    webs: Webs,
    pub areas: Areas,
    /// Whether each item is still running, if some may return before a barrier.
    running: Option<Area>,
    /// Where each region begins.
    pub starts: Vec<Block>,
    /// The region that follows each block that returns. The end of the kernel is 0.
    successors: SecondaryMap<Block, usize>,
}

impl Cutter {
    pub fn new(
        mut func: Function,
        cfg: &Cfg,
        cuts: &[Cut],
        keeps: SecondaryMap<Value, Option<Keep>>,
        width: u16,
        may_drop_out: bool,
    ) -> Cutter {
        let mut variables = SecondaryMap::<Value, Option<Variable>>::new();
        for &value in cuts.iter().flat_map(|cut| &cut.live) {
            variables[value].get_or_insert_with(|| Variable::like(&mut func, value));
        }
        let webs = Webs::new(&func, cfg);
        let original = func.values.clone();
        edit::demote(&mut func, &cfg.order, &variables, |_, _| true);
        let mut areas = Areas::new(width);
        let mut cutter = Cutter {
            starts: vec![func.edge((func.entry(), 0)).to],
            b: Builder::new(func),
            original,
            keeps,
            variables,
            webs,
            running: may_drop_out.then(|| areas.per_item(Type::BOOL)),
            areas,
            successors: SecondaryMap::new(),
        };
        for &block in &cfg.order {
            if matches!(cutter.b.func.blocks[block].exit, Exit::Return(_)) {
                cutter.b.block = block;
                cutter.set_running(false);
            }
        }
        cuts.iter().for_each(|cut| cutter.cut(cut));
        cutter
    }

    /// The region that begins at `start`, and the numbers of those that may follow it.
    pub fn region(&mut self, start: Block) -> (Function, Vec<usize>) {
        let whole = &mut self.b.func;
        let entry = whole.entry();
        whole.blocks[entry].exit = Exit::Jump(Edge::new(start, &[]));
        let order = reach(whole, entry, |_| false);
        let ends = order.iter().filter(|&&block| whole.blocks[block].exit.edges().is_empty());
        let mut next: Vec<_> = ends.map(|&block| self.successors[block]).collect();
        next.sort_unstable();
        next.dedup();
        let mut func = Function::declare(&whole.name, &whole.params, &[], Linkage::Internal);
        Copier::default().import(&mut func, whole, &order, Loc::default());
        (func, next)
    }

    fn set_running(&mut self, is_running: bool) {
        if let Some(area) = self.running {
            let state = self.b.constant(Type::BOOL, is_running.into());
            areas::save(&mut self.b, area, state);
        }
    }

    fn cut(&mut self, cut: &Cut) {
        let saved = |&value: &Value| {
            Some((value, self.keeps[value].filter(|&keep| keep != Keep::Recompute)?))
        };
        let kept: Vec<_> = cut.live.iter().filter_map(saved).collect();
        let areas = self.webs.assign(&self.b.func, &kept, &mut self.areas);

        self.b.block = cut.before;
        self.b.loc = self.b.func.blocks[cut.before].exit_loc;
        for (&(value, keep), &area) in kept.iter().zip(&areas) {
            let current = self.variables[value].expect("a live value has one").get(&mut self.b);
            let first_lane = self.along_row(current, keep, -1);
            areas::save(&mut self.b, area, first_lane);
        }
        self.successors[cut.before] = self.starts.len();
        let number = self.b.constant(Type::I64, self.starts.len() as u64);
        areas::save(&mut self.b, NEXT_REGION, number);
        self.set_running(true);
        self.b.ret(&[]);

        self.b.block = self.b.func.add_block();
        self.starts.push(self.b.block);
        let mut restored = FxHashMap::default();
        for (&(value, keep), &area) in kept.iter().zip(&areas) {
            let ty = self.b.ty(value);
            let first_lane = areas::restore(&mut self.b, area, ty);
            restored.insert(value, self.along_row(first_lane, keep, 1));
        }
        for &value in &cut.live {
            let restored = self.recompute(value, &mut restored);
            self.variables[value].inspect(|variable| variable.set(&mut self.b, restored));
        }
        let Some(running) = self.running else { return self.b.jump(cut.after, &[]) };
        let is_running = areas::restore(&mut self.b, running, Type::BOOL);
        let done = self.b.func.add_block();
        self.b.branch(is_running, cut.after, done);
    }

    /// For what is kept per row, goes from the first lane's value to the item's own (1), or back (-1).
    fn along_row(&mut self, value: Value, keep: Keep, direction: i64) -> Value {
        let step = match keep {
            Keep::PerRow(step) if step != 0 => step.wrapping_mul(direction) as u64,
            _ => return value,
        };
        let lane = self.b.env(Env::Lane);
        let ty = self.b.ty(value);
        if ty.is_ptr() {
            return self.b.ptr_add(value, lane, step);
        }
        let lane = self.b.resize(lane, ty, false);
        let offset = self.b.binary_const(BinaryOp::Mul, lane, step);
        self.b.binary(BinaryOp::Add, value, offset)
    }

    fn recompute(&mut self, value: Value, restored: &mut FxHashMap<Value, Value>) -> Value {
        if let Some(known) =
            restored.get(&value).copied().or(self.keeps[value].is_none().then_some(value))
        {
            return known;
        }
        let Inst { op, ty, args, loc } = self.original[value].clone();
        let args: Values = args.iter().map(|&arg| self.recompute(arg, restored)).collect();
        self.b.loc = loc;
        *restored.entry(value).or_insert(self.b.inst(op, ty, &args))
    }
}
