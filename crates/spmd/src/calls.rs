//! Vectorised calls: a version of a callee for a row of lanes, and the way to call it.
//!
//! Vectors pass in a block of the caller's stack, so that no signature has a type which a target would split.
//! An argument with a stride passes as its first lane.
//!
//! ```text
//! f(a: uniform, b: varying) -> c      f'(block, a)      block: | mask | b | c |
//! ```
//!
//! Needs: the callee has reducible flow, and does not ask for its work-item.
//! Promises: a version is of [`Stage::Vector`], and is called only with an active lane.
//! Trap: a version's own variables are interleaved like the kernel's, whatever its width, since both may be
//! passed to one function.

use crate::callees::Version;
use crate::item::{self, Item};
use crate::layout::Layout;
use crate::report::Report;
use crate::vectorise::emit_row;
use crate::{indices, prepare, private};
use cruller_ir::*;
use cruller_opt::edit::Copier;
use cruller_opt::lanes::Active;
use cruller_opt::{promote, tidy};

/// Every vector in the block has room for lanes of this size.
const LANE_BYTES: u64 = 8;

/// The address of the block's vector with this number. The mask is the first, and results follow arguments.
fn vector_at(b: &mut Builder, block: Value, number: usize, width: u16) -> Value {
    b.ptr_offset(block, number as i64 * LANE_BYTES as i64 * i64::from(width))
}

/// Truth values have no form in memory, so they pass as integers.
fn put(b: &mut Builder, address: Value, value: Value) {
    let ty = b.ty(value);
    let value =
        if ty.is_bool() { b.resize(value, Type::I32.with_lanes(ty.lanes), true) } else { value };
    b.store(address, value, Mem::SCRATCH);
}

fn get(b: &mut Builder, address: Value, ty: Type) -> Value {
    if !ty.is_bool() {
        return b.load(ty, address, Mem::SCRATCH);
    }
    let word = b.load(Type::I32.with_lanes(ty.lanes), address, Mem::SCRATCH);
    b.compare_const(CompareOp::SLt, word, 0)
}

/// Calls a version with these scalars and vectors, and gives vectors of its results.
pub fn emit_call(
    b: &mut Builder,
    version: FuncId,
    args: &[Value],
    results: &[Type],
    active: Active,
) -> Values {
    let (vectors, scalars): (Vec<_>, Vec<_>) = args.iter().partition(|&&arg| b.ty(arg).is_vector());
    let width = active.width;
    let count = 1 + vectors.len();
    let block = b.slot("", (count + results.len()) as u64 * LANE_BYTES * u64::from(width), 64);
    active.when_any(b, |b| {
        for (number, value) in std::iter::once(active.value(b)).chain(vectors).enumerate() {
            let address = vector_at(b, block, number, width);
            put(b, address, value);
        }
        b.call(version, &[&[block], &scalars[..]].concat(), &[]);
    });
    let result = |(number, ty): (usize, &Type)| {
        let address = vector_at(b, block, number, width);
        get(b, address, ty.with_lanes(width))
    };
    (count..).zip(results).map(result).collect()
}

/// Makes all versions that have been asked for, and those that they ask for in turn, in the order of their ids.
pub fn build_versions(item: &Item, stored: u16, report: &mut Report) -> Vec<Function> {
    let item = &Item {
        kinds: &[],
        streamed: &[],
        context: item.context.with_params(&[]).trial(),
        ..*item
    };
    let requested = (0..).map_while(|at| item.callees.requested(at));
    requested.map(|version| build_version(&version, item, stored, report)).collect()
}

fn build_version(version: &Version, item: &Item, stored: u16, report: &mut Report) -> Function {
    let mut callee = item.context.module.functions[version.callee].clone();
    prepare::run(&mut callee, item);
    private::run(&mut callee, item.interleaving(Some(version.callee)), stored, false);
    let mut lane = for_one_lane(&callee, version);
    tidy(&mut lane, &item.context);
    indices::narrow(&mut lane, item, &Layout::of_row(version.width));
    let flow = item::canonicalise(&mut lane);

    let name = format!("{} x{}", callee.name, version.width);
    let mut b = Builder::new(Function::define(&name, &lane.params, &[], Linkage::Internal));
    let params = b.func.blocks[b.block].params.clone();
    let mask = get(&mut b, params[0], Type::BOOL.with_lanes(version.width));
    emit_row(&mut b, (&lane, &flow), &params, version.width, item, report, |vectoriser| {
        vectoriser.emit_under(mask)
    });
    promote::run(&mut b.func);
    b.func
}

/// The callee with the version's parameters, from which each lane works out its arguments.
fn for_one_lane(callee: &Function, Version { width, steps, .. }: &Version) -> Function {
    let strided = callee.params.iter().zip(steps).filter(|(_, step)| step.is_some());
    let params: Vec<_> = std::iter::once(Type::PTR).chain(strided.map(|(&ty, _)| ty)).collect();
    let mut builder = Builder::new(Function::define(&callee.name, &params, &[], Linkage::Internal));
    let b = &mut builder;
    let lane = b.env(Env::Lane);
    let mut numbers = 1..;
    let mut next_place = |b: &mut Builder, ty: Type| {
        let vector = vector_at(b, b.func.param(0), numbers.next().expect("it is endless"), *width);
        b.ptr_add(vector, lane, if ty.is_bool() { Type::I32.size() } else { ty.size() })
    };
    let mut firsts = b.func.blocks[b.block].params.clone().into_iter().skip(1);
    let mut copier = Copier::default();
    for (&param, &step) in callee.blocks[callee.entry()].params.iter().zip(steps) {
        let ty = callee.ty(param);
        let value = match step.map(|step| (step, firsts.next().expect("it has a parameter"))) {
            Some((0, first)) => first,
            Some((step, first)) if ty.is_ptr() => b.ptr_add(first, lane, step as u64),
            Some((step, first)) => {
                let lane = b.resize(lane, ty, false);
                let distance = b.binary_const(BinaryOp::Mul, lane, step as u64);
                b.binary(BinaryOp::Add, first, distance)
            }
            None => {
                let place = next_place(b, ty);
                get(b, place, ty)
            }
        };
        copier.values.insert(param, value);
    }
    b.block = copier.inline(&mut b.func, b.block, callee, Loc::default());
    for result in b.func.blocks[b.block].params.clone() {
        let place = next_place(b, b.ty(result));
        put(b, place, result);
    }
    builder.func
}
