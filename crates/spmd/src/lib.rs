//! Turns the function of one work-item into a function that runs whole work-groups, with one
//! work-item in each SIMD lane. This is whole-function vectorisation, of the SPMD kind.
//!
//! In order: `prepare` settles what the CPU knows of address spaces, `plan` maps items to lanes,
//! `private` gives each lane its variables, `indices` narrows addresses, `regions` cuts the kernel at
//! its barriers, and `group` wraps each region in a loop over the items, which `vectorise` fills. At
//! width 1 the same passes run, a region's branches stay as they are, and `own_loops` puts the iterations of
//! its loops into lanes. `calls` makes vector versions of the functions that stay calls.
//!
//! The result has general operations only. What a machine lacks is for the legaliser to expand.

#![forbid(unsafe_code)]

mod abi;
mod access;
mod bundles;
mod callees;
mod calls;
mod cost;
mod finish;
mod group;
mod indices;
mod item;
mod layout;
mod locality;
mod own_loops;
mod pack;
mod plan;
mod prepare;
mod private;
mod regions;
pub mod report;
mod saved;
mod shape;
mod sliding;
mod speculate;
mod streaming;
mod sub_groups;
mod vectorise;
mod waiting;
mod whereabouts;

pub use abi::*;
pub use layout::Mapping;

use callees::Callees;
use cruller_ir::*;
use cruller_opt::addresses::{self, IndexLimits};
use cruller_opt::{Context, Effort, Pass, exclusive, tidy};
use group::FrameLayout;
use item::Item;
use layout::Layout;
use plan::Plan;
use report::{Obstacle, Report};
use whereabouts::Tiling;

/// The most private memory that one work-item may have.
pub const MOST_PRIVATE_BYTES: u64 = 64 << 20;

/// A kernel as functions of [`Stage::Vector`].
#[derive(Debug)]
pub struct Lowered {
    /// What `entry` reaches has no addresses of variables.
    pub module: Module,
    /// A [`GroupFn`].
    pub entry: FuncId,
    /// The function that `entry` calls, and its parameters that alias nothing else.
    pub unaliased: (FuncId, Vec<usize>),
    pub needs: Needs,
    pub report: Report,
    /// Other mappings that may turn out faster, the most promising first.
    pub rivals: Vec<Mapping>,
    /// With [`Effort::Quick`], the functions of one work-item, from which to estimate a launch's work.
    pub item_module: Option<Module>,
}

/// A kernel is past a limit of the compiler.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    TooLarge(#[from] cruller_opt::TooLarge),
    #[error(
        "`{0}` needs {1} bytes of private memory per work-item, and the limit is {MOST_PRIVATE_BYTES}"
    )]
    PrivateMemory(String, u64),
}

/// Optimises a kernel of the context's module and makes its work-group function, with the `wanted`
/// mapping or else the one that is estimated to be fastest.
pub fn lower(
    kernel: &Kernel,
    wanted: Option<Mapping>,
    context: &Context,
) -> Result<Lowered, Error> {
    let program = context.module;
    let facts = &cruller_opt::specialise::complete(kernel, context.facts);
    let context = context.assuming(facts);
    let mut module = cruller_opt::kernel(kernel, &context)?;
    let mut callees = module.reach([kernel.func]).functions;
    let private_bytes = stack_bytes(&module, &callees);
    if private_bytes > MOST_PRIVATE_BYTES {
        return Err(Error::PrivateMemory(kernel.name.clone(), private_bytes));
    }
    callees.retain(|&id| id != kernel.func && module.functions[id].is_defined());

    let item_module = (context.effort == Effort::Quick).then(|| module.clone());
    let func = module.functions[kernel.func].clone();
    let kinds = &kernel.arg_kinds();
    let objects = context.within(&module).objects(kinds);
    let progress = cruller_opt::waiting::of_kernel(objects, kernel.func);
    let exclusive = exclusive::arguments(objects, kernel.func, progress, orders_groups);
    let has_sub_groups = program.usage(kernel).sub_groups;
    // Lanes that may wait for each other in a callee get through it one at a time.
    let vectorises_calls =
        context.effort == Effort::Full && !has_sub_groups && !progress.may_wait();
    let item = Item {
        kernel,
        kinds,
        progress,
        has_sub_groups,
        streamed: &streaming::arguments(&func, kernel, &exclusive, &context),
        context: context.within(&module).at(Stage::Region).with_params(kinds),
        callees: &Callees::new(
            &module,
            &func,
            &callees,
            vectorises_calls.then_some(context.target.costs),
        ),
        vectorises_calls,
        loop_width: wanted.and_then(|wanted| wanted.loop_width),
    };
    let GroupFunction { func, versions, frame, plan, report } = group_function(func, &item, wanted);
    module.functions[kernel.func] = func;
    let versions: Vec<_> = versions.into_iter().map(|func| module.functions.push(func)).collect();
    for &id in std::iter::once(&kernel.func).chain(&versions) {
        let mut func = module.functions[id].clone();
        polish(&mut func, plan.layout.width, &context.within(&module).at(Stage::Vector));
        module.functions[id] = func;
    }
    let mut callees = module.reach([kernel.func]).functions;
    callees.retain(|&id| id != kernel.func && module.functions[id].is_defined());

    let local = program.local_layout(kernel.func);
    let entry = context
        .runner
        .time(Pass::Finish, || finish::run(&mut module, kernel.func, &callees, program, &local));
    let reached = module.reach([entry]).functions;
    for func in reached.iter().map(|&id| &module.functions[id]).filter(|func| func.is_defined()) {
        context.within(&module).at(Stage::Vector).finished(Pass::Finish, func);
    }

    let needs = Needs {
        local_bytes: local.size,
        stack_bytes: stack_bytes(&module, &reached),
        fastest_axis: plan.layout.merged_axis().unwrap_or(0) as u8,
        groups_per_tile: plan.layout.groups_per_tile(facts),
        frame_bytes: frame.size,
        frames: plan.layout.frames(facts),
        may_wait: progress.may_wait(),
        tiling: Tiling::new(
            plan.layout.order,
            plan.layout.merged_axis(),
            plan.layout.stored,
            report.rows,
        ),
    };
    let unaliased = (kernel.func, finish::unaliased(program, kernel, &exclusive));
    let Layout { width, order, .. } = plan.layout;
    let with_all_rows = report.has_rows_to_gain.then_some(Mapping::new(width, order));
    let rivals = with_all_rows.into_iter().chain(plan.rivals).collect();
    Ok(Lowered { unaliased, module, entry, needs, report, rivals, item_module })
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
struct GroupFunction {
    func: Function,
    /// The vector versions of its callees, which are to follow the module's functions.
    versions: Vec<Function>,
    frame: FrameLayout,
    plan: Plan,
    report: Report,
}

fn group_function(mut func: Function, item: &Item, wanted: Option<Mapping>) -> GroupFunction {
    let context = &item.context;
    context.run(Pass::Prepare, &mut func, |func| prepare::run(func, item));
    if item.has_sub_groups {
        waiting::take_turns(&mut func, item);
    }
    let plan = context.run(Pass::Plan, &mut func, |func| plan::choose(func, item, wanted));
    let layout = plan.layout;
    let mut report = plan.report();

    let has_barriers = func.insts().any(|inst| func.op(inst) == Op::Barrier);
    let least_align = if layout.width > 1 { 64 } else { 8 };
    let align = func.slots.values().map(|slot| slot.align).fold(least_align, u64::max);
    let has_variables = func.slots.values().any(|slot| !slot.variables.is_empty());
    let declared = func.declared;
    let private::Frame { bytes: private_bytes, variables } =
        context.run(Pass::Private, &mut func, |func| {
            private::run(func, item.interleaving(None), layout.width, has_barriers)
        });
    let shown = (has_variables && layout.width == 1).then_some(variables);
    if layout.width > 1 && context.effort == Effort::Full {
        indices::narrow(&mut func, item, &layout);
    }
    let regions = regions::split(func, item, &layout, &mut report);
    let saved_at = private_bytes.next_multiple_of(align);
    let frame =
        FrameLayout { saved_at, size: (saved_at + regions.saved_bytes).next_multiple_of(align) };

    let runner = context.runner;
    let mut func = runner
        .time(Pass::Vectorise, || group::build(item, layout, regions, frame, shown, &mut report));
    func.declared = declared;
    let versions =
        runner.time(Pass::Calls, || calls::build_versions(item, layout.stored, &mut report));
    if report.has_own_loops && report.obstacle == Some(Obstacle::Cheaper) {
        report.obstacle = Some(Obstacle::OwnLoops);
    }
    GroupFunction { func, versions, frame, plan, report }
}

/// Tidies what the vectoriser has emitted for a kernel of this width.
fn polish(func: &mut Function, width: u16, context: &Context) {
    context.finished(Pass::Vectorise, func);
    tidy(func, context);
    if context.effort == Effort::Full {
        context
            .run(Pass::Addresses, func, |func| addresses::split_constants(func, IndexLimits::I32));
        tidy(func, context);
        if width == 1 && context.target.vectors.lanes > 1 {
            context.run(Pass::Pack, func, pack::run);
            tidy(func, context);
        }
    }
}

fn stack_bytes(module: &Module, functions: &[FuncId]) -> u64 {
    let slots = functions.iter().flat_map(|&id| module.functions[id].slots.values());
    slots.fold(0, |sum, slot| sum.saturating_add(slot.size).saturating_add(slot.align))
}
