//! Turns the function of one work-item into a function that runs whole work-groups, with one
//! work-item in each SIMD lane.
//!
//! In order: `plan` maps items to lanes, `private` gives each lane its variables, `indices`
//! narrows addresses, `regions` cuts the kernel at its barriers, and `group` wraps each region in a loop over the items, which
//! `vectorise` fills. At width 1 the same passes run, and a region's branches stay as they are.

mod abi;
mod bundles;
mod cost;
mod finish;
mod group;
mod indices;
mod item;
mod pack;
mod plan;
mod private;
mod regions;
pub mod report;
mod scalarise;
mod shape;
mod speculate;
mod streaming;
mod vectorise;
mod waiting;

pub use abi::*;
pub use cruller_opt::waiting::watches_in_a_cycle;
pub use plan::Mapping;

use cruller_ir::*;
use cruller_opt::addresses::{self, IndexLimits};
use cruller_opt::{Context, Effort, exclusive};
use item::Item;
use plan::Plan;
use report::Report;

/// The most private memory that one work-item may have.
pub const MOST_PRIVATE_BYTES: u64 = 64 << 20;

/// What the processor is good at.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// The 32-bit lanes of a vector register.
    pub lanes: u16,
    pub registers: u16,
    /// Whether it has fused multiply-add.
    pub fused: bool,
    pub fast_gather: bool,
    pub fast_scatter: bool,
    pub fast_masked_store: bool,
    /// The smallest lane that masked loads and stores have instructions for.
    pub smallest_masked_bytes: u64,
    /// The size of the last-level cache.
    pub cache_bytes: u64,
    pub threads: u32,
}

/// Which code generator the result is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Quickly made, and without vector types.
    First,
    /// With this mapping, or the one that is estimated to be fastest.
    Optimising(Option<Mapping>),
}

/// A kernel as functions that any CPU code generator can compile.
#[derive(Debug)]
pub struct Lowered {
    /// What `entry` reaches has no queries, barriers or addresses of variables.
    pub module: Module,
    /// A [`GroupFn`].
    pub entry: FuncId,
    /// The function that `entry` calls, and its parameters that alias nothing else.
    pub unaliased: (FuncId, Vec<usize>),
    pub needs: Needs,
    pub report: Report,
    /// Other mappings that may turn out faster, the most promising first.
    pub rivals: Vec<Mapping>,
}

/// A kernel is past a limit of the compiler.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Optimiser(#[from] cruller_opt::Error),
    #[error(
        "`{0}` needs {1} bytes of private memory per work-item, and the limit is {MOST_PRIVATE_BYTES}"
    )]
    PrivateMemory(String, u64),
}

/// Optimises a kernel and makes its work-group function, for launches that keep `facts`.
pub fn lower(
    program: &Module,
    kernel: &Kernel,
    facts: &Facts,
    machine: &Machine,
    tier: Tier,
) -> Result<Lowered, Error> {
    let (effort, wanted) = match tier {
        Tier::First => (Effort::Quick, Some(Mapping::plain(1))),
        Tier::Optimising(wanted) => (Effort::Full, wanted),
    };
    let facts = &cruller_opt::specialise::complete(kernel, facts);
    let mut module = cruller_opt::kernel(program, kernel, facts, effort, machine.fused)?;
    let mut callees = module.reach([kernel.func]).functions;
    let private_bytes = stack_bytes(&module, &callees);
    if private_bytes > MOST_PRIVATE_BYTES {
        return Err(Error::PrivateMemory(kernel.name.clone(), private_bytes));
    }
    callees.retain(|&id| id != kernel.func && module.functions[id].is_defined());
    let pure = item::pure_functions(&module, &callees);
    let context = Context { module: &module, facts, fused: machine.fused };
    let kinds = kernel.arg_kinds();
    let progress = cruller_opt::waiting::of_kernel(context.objects(&kinds), kernel.func);
    let exclusive =
        exclusive::arguments(context.objects(&kinds), kernel.func, progress, orders_groups);
    let streamed =
        streaming::arguments(&module.functions[kernel.func], kernel, &exclusive, facts, machine);
    let params = &Item::param_kinds(kernel);
    let item = Item { kernel, params, progress, streamed: &streamed, context, pure: &pure };

    let func = module.functions[kernel.func].clone();
    let Group { mut func, frame, plan, report } =
        group_function(func, &item, machine, effort, wanted);

    let places = finish::Places {
        module: program,
        data: DataLayout::of(program),
        local: program.local_layout(kernel.func),
    };
    places.lower(&mut func, true);
    callees.iter().for_each(|&id| places.lower(&mut module.functions[id], false));
    let entry = finish::entry(kernel.func, &func.params);
    module.functions[kernel.func] = func;
    let entry = module.functions.push(entry);
    module.kernels.clear();
    let reached = module.reach([entry]).functions;
    let context = Context { module: &module, facts, fused: machine.fused };
    reached.iter().for_each(|&id| context.check("finish", &module.functions[id]));

    let needs = Needs {
        local_bytes: places.local.size,
        stack_bytes: stack_bytes(&module, &reached),
        fastest_axis: plan.layout.fused_axis().unwrap_or(0) as u8,
        groups_per_tile: plan.layout.groups_per_tile(facts),
        frame_bytes: frame.size,
        frames: plan.layout.frames(facts),
        may_wait: progress.may_wait(),
    };
    let unaliased = (kernel.func, finish::unaliased(program, kernel, &exclusive));
    Ok(Lowered { unaliased, module, entry, needs, report, rivals: plan.rivals })
}

/// Whether an operation may order memory between groups, and so between threads.
fn orders_groups(op: Op) -> bool {
    match op {
        Op::Fence(scope) => scope != Scope::Group,
        Op::Atomic(_, space) | Op::Load(Mem { space, volatile: true, .. }) => {
            matches!(space, Space::Global | Space::Generic)
        }
        _ => false,
    }
}

/// A work-group function that still names its variables, and how it was made.
struct Group {
    func: Function,
    frame: group::Frame,
    plan: Plan,
    report: Report,
}

fn group_function(
    mut func: Function,
    item: &Item,
    machine: &Machine,
    effort: Effort,
    wanted: Option<Mapping>,
) -> Group {
    let has_sub_groups = func.insts().any(|inst| func.op(inst).reveals_sub_groups());
    item.prepare(&mut func);
    if has_sub_groups {
        waiting::take_turns(&mut func, item);
    }
    let plan = plan::choose(&mut func, item, machine, wanted);
    let (layout, mut report) = (plan.layout, plan.report());

    let barriers = func.insts().any(|inst| func.op(inst) == Op::Barrier);
    let least_align = if layout.width > 1 { 64 } else { 8 };
    let align = func.slots.values().map(|slot| slot.align).fold(least_align, u64::max);
    let saved_at = private::run(&mut func, item, layout.width, barriers).next_multiple_of(align);
    item.context.check("private", &func);
    if layout.width > 1 && effort == Effort::Full {
        indices::narrow(&mut func, item, &layout);
    }
    let regions = regions::split(func, item, &layout, &mut report);
    let frame =
        group::Frame { saved_at, size: (saved_at + regions.saved_bytes).next_multiple_of(align) };

    let mut func = group::build(item, layout, regions, frame, machine, &mut report);
    item.context.tidy(&mut func);
    if effort == Effort::Full {
        addresses::split_constants(&mut func, IndexLimits::I32);
        item.context.tidy(&mut func);
        if layout.width == 1 {
            pack::run(&mut func);
            item.context.check("pack", &func);
            item.context.tidy(&mut func);
        }
    } else if layout.width > 1 {
        func = scalarise::scalarise(&func);
        item.context.tidy(&mut func);
    }
    Group { func, frame, plan, report }
}

fn stack_bytes(module: &Module, functions: &[FuncId]) -> u64 {
    let slots = functions.iter().flat_map(|&id| module.functions[id].slots.values());
    slots.fold(0, |sum, slot| sum.saturating_add(slot.size).saturating_add(slot.align))
}
