//! Says what a launch must give.
//!
//! The work-items of a group take each statement together, so barriers need no action. What a
//! valid kernel may not do is refused, which keeps shrinking honest.

mod waiting;

use crate::model::*;
use crate::number::{self, Bits, LONG, MOST_LANES, Type, UINT};
use crate::operation::{self, Operator};
use crate::parameter::Parameter;
use crate::sparse;
use serde::{Deserialize, Serialize};

/// More rounds than any generated loop has.
const MAX_ROUNDS: usize = 64;
/// The counters of [`Stmt::Ticket`] come after the others.
pub const TICKET: usize = COUNTERS * COUNTER_OPERATORS.len();

/// The buffers that a kernel writes, element by element.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub outputs: [Vec<u64>; 2],
    pub counters: Vec<u64>,
    pub guarded: Vec<u64>,
}

impl Results {
    /// What the buffers hold before a launch.
    fn initial(case: &Case, launch: &Launch) -> Results {
        let content = |parameter| case.argument(parameter, launch).elements();
        Results {
            outputs: [0, 1].map(|index| content(Parameter::Output(index))),
            counters: content(Parameter::Counters),
            guarded: content(Parameter::Guarded),
        }
    }

    /// What a parameter's buffer must hold, if that is checked.
    pub(crate) fn of(&self, parameter: Parameter) -> Option<&[u64]> {
        match parameter {
            Parameter::Output(index) => Some(&self.outputs[index]),
            Parameter::Counters => Some(&self.counters),
            Parameter::Guarded => Some(&self.guarded),
            _ => None,
        }
    }
}

/// Why a work-item is not taking statements.
#[derive(Clone, Copy, PartialEq)]
enum Pause {
    Left(usize),
    Continued(usize),
    Returned,
}

struct Item {
    local_id: [usize; 3],
    private: Vec<u8>,
    pause: Option<Pause>,
}

struct Group<'c> {
    case: &'c Case,
    launch: &'c Launch,
    results: &'c mut Results,
    /// The work-item that has used each output element, by its global linear id.
    owners: &'c mut [Option<u64>],
    /// What has been handed on through each flag in global memory.
    flags: &'c mut [Option<u64>],
    local_flags: [Option<u64>; MAX_GROUP],
    id: [usize; 3],
    size: [usize; 3],
    items: Vec<Item>,
    shared: Vec<u64>,
    local_counters: [u64; TICKET],
}

fn points(size: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..size.iter().product())
        .map(move |n: usize| [n % size[0], n / size[0] % size[1], n / size[0] / size[1]])
}

/// Nothing if the kernel does something that is not defined.
pub fn evaluate(case: &Case, launch: &Launch) -> Option<Results> {
    let (mut results, mut owners) =
        (Results::initial(case, launch), vec![None; launch.items() * case.cells]);
    let mut flags = vec![None; launch.items()];
    for id in points(launch.groups()) {
        let size = [0, 1, 2].map(|axis| {
            launch.local[axis].min(launch.global[axis] - id[axis] * launch.local[axis])
        });
        let item = |local_id| Item { local_id, private: vec![0; case.private_bytes], pause: None };
        let items: Vec<Item> = points(size).map(item).collect();
        let (all, shared): (Vec<usize>, _) =
            ((0..items.len()).collect(), (0..items.len() as u64).collect());
        let (results, owners) = (&mut results, &mut owners[..]);
        let mut group = Group {
            case,
            launch,
            results,
            owners,
            flags: &mut flags,
            local_flags: [None; MAX_GROUP],
            id,
            size,
            items,
            shared,
            local_counters: [0; TICKET],
        };
        group.block(&case.body, &all)?;
        if group.items[0].pause.is_none() {
            for (index, &value) in group.local_counters.iter().enumerate() {
                update(
                    &mut group.results.counters[index],
                    COUNTER_OPERATORS[index / COUNTERS],
                    value,
                )?;
            }
        }
    }
    if launch.aliased {
        results.outputs[1] = results.outputs[0].clone();
    }
    Some(results)
}

fn update(counter: &mut u64, op: Operator, value: u64) -> Option<()> {
    op.apply(UINT, *counter, value).map(|new| *counter = new)
}

impl Group<'_> {
    fn running(&self, items: &[usize]) -> Vec<usize> {
        items.iter().copied().filter(|&item| self.items[item].pause.is_none()).collect()
    }

    fn block(&mut self, body: &[Stmt], items: &[usize]) -> Option<()> {
        body.iter().try_for_each(|statement| match self.running(items) {
            running if running.is_empty() => Some(()),
            running => self.statement(statement, &running),
        })
    }

    fn resume(&mut self, items: &[usize], pause: Pause) {
        for &item in items {
            self.items[item].pause.take_if(|own| *own == pause);
        }
    }

    fn scalars(&mut self, expr: &Expr, items: &[usize]) -> Option<Vec<u64>> {
        items.iter().map(|&item| Some(self.value(expr, item)?[0])).collect()
    }

    /// The work-items for which the condition holds, and the others.
    fn split(&mut self, condition: &Expr, items: &[usize]) -> Option<(Vec<usize>, Vec<usize>)> {
        let mut truths = self.scalars(condition, items)?.into_iter();
        Some(items.iter().partition(|_| truths.next() != Some(0)))
    }

    fn statement(&mut self, statement: &Stmt, items: &[usize]) -> Option<()> {
        let is_collective = matches!(
            statement,
            Stmt::Barrier
                | Stmt::Publish { .. }
                | Stmt::Fold(_)
                | Stmt::Together(..)
                | Stmt::Semaphore(_)
        );
        let ends_early = matches!(statement, Stmt::Return) && self.case.uses_barriers;
        if (is_collective || ends_early) && items.len() != self.items.len() {
            return None;
        }
        match statement {
            Stmt::If(condition, yes, no) => {
                let (taking, others) = self.split(condition, items)?;
                self.block(yes, &taking)?;
                self.block(no, &others)?;
            }
            Stmt::Loop(iteration) => self.iteration(iteration, items)?,
            Stmt::Switch { label, value, arms } => {
                let values = self.scalars(value, items)?;
                for (index, arm) in arms.iter().enumerate() {
                    let reaches = |value: u64| value <= index as u64 || index + 1 == arms.len();
                    let entered: Vec<usize> = items
                        .iter()
                        .zip(&values)
                        .filter(|pair| reaches(*pair.1))
                        .map(|pair| *pair.0)
                        .collect();
                    self.block(arm, &entered)?;
                }
                self.resume(items, Pause::Left(*label));
            }
            Stmt::Block(label, body) | Stmt::Call { label, body, .. } => {
                self.block(body, items)?;
                self.resume(items, Pause::Left(*label));
            }
            Stmt::Barrier => {}
            Stmt::Publish { condition, value, target } => {
                let (values, (writers, _)) =
                    (self.scalars(value, items)?, self.split(condition, items)?);
                let mut is_written = [false; MAX_GROUP];
                for item in writers {
                    let index = usize::try_from(self.index(target, item)?).ok()?;
                    *self.shared.get_mut(index)? = values[item];
                    (!std::mem::replace(&mut is_written[index], true)).then_some(())?;
                }
            }
            Stmt::Fold(op) => {
                for distance in (0..MAX_GROUP.ilog2()).rev().map(|level| 1 << level) {
                    for item in 0..items.len().saturating_sub(distance).min(distance) {
                        let other = self.shared[item + distance];
                        update(&mut self.shared[item], *op, other)?;
                    }
                }
            }
            Stmt::Together(place, team, collective, value) => {
                self.together(place, *team, *collective, value, items)?
            }
            Stmt::Semaphore(semaphore) => self.semaphore(semaphore)?,
            _ => items.iter().try_for_each(|&item| self.alone(statement, item))?,
        }
        Some(())
    }

    /// A statement that a work-item takes by itself.
    fn alone(&mut self, statement: &Stmt, item: usize) -> Option<()> {
        match statement {
            Stmt::Assign(place, value) => self.assign(place, value, item)?,
            Stmt::AssignEither(condition, [yes, no], value) => {
                let place = if self.value(condition, item)?[0] != 0 { yes } else { no };
                self.assign(place, value, item)?;
            }
            Stmt::Copy(
                Place { region: Region::Private(to, _), .. },
                Place { region: Region::Private(start, end), .. },
            ) => {
                self.items[item].private.copy_within(start..end, *to);
            }
            Stmt::Leave(label) => self.items[item].pause = Some(Pause::Left(*label)),
            Stmt::Continue(label) => self.items[item].pause = Some(Pause::Continued(*label)),
            Stmt::Return => self.items[item].pause = Some(Pause::Returned),
            Stmt::Count { operator, is_local, index, value, .. } => {
                let index =
                    Some(self.value(index, item)?[0] as usize).filter(|&index| index < COUNTERS)?;
                let value = self.value(value, item)?[0];
                let counters = if *is_local {
                    &mut self.local_counters[..]
                } else {
                    &mut self.results.counters
                };
                update(
                    &mut counters[operator * COUNTERS + index],
                    COUNTER_OPERATORS[*operator],
                    value,
                )?;
            }
            Stmt::Fetch { old, target, operator, value } => {
                let (found, value) =
                    (self.access(target, None, item)?[0], self.value(value, item)?[0]);
                let new = operator.map_or(Some(value), |op| op.apply(UINT, found, value))?;
                self.store(target, [new; MOST_LANES], item)?;
                self.store(old, [number::convert(UINT, old.ty, found); MOST_LANES], item)?;
            }
            Stmt::Locked(locked) => self.locked(locked, item)?,
            Stmt::Relay(relay) => self.relay(relay, item)?,
            Stmt::Ticket => {
                let ticket = self.results.counters[TICKET];
                self.results.counters[TICKET] += 1;
                update(
                    &mut self.results.counters[TICKET + 1],
                    Operator::Add,
                    UINT.wrap(i128::from(ticket).pow(2)),
                )?;
            }
            _ => unreachable!("the group takes other statements together"),
        }
        Some(())
    }

    fn iteration(&mut self, iteration: &Loop, items: &[usize]) -> Option<()> {
        let &Loop { label, ref counter, ref first, ref more, ref next, ref form, ref body } =
            iteration;
        items.iter().try_for_each(|&item| self.assign(counter, first, item))?;
        let mut inside = items.to_vec();
        for round in 0..MAX_ROUNDS {
            let rest = match form {
                LoopForm::EnteredAt(start, condition) if round == 0 => {
                    let (first, rest) = body.split_at((*start).min(body.len()));
                    let (_, from_the_top) = self.split(condition, &inside)?;
                    self.block(first, &from_the_top)?;
                    rest
                }
                _ => {
                    inside = self.split(more, &inside)?.0;
                    body
                }
            };
            self.block(rest, &inside)?;
            self.resume(&inside, Pause::Continued(label));
            inside = self.running(&inside);
            if inside.is_empty() {
                self.resume(items, Pause::Left(label));
                return Some(());
            }
            inside.iter().try_for_each(|&item| self.assign(counter, next, item))?;
        }
        None
    }

    fn together(
        &mut self,
        place: &Place,
        team: Team,
        collective: Collective,
        value: &Expr,
        items: &[usize],
    ) -> Option<()> {
        let size = if team == Team::Group { items.len() } else { self.case.sub_group_size };
        let values = self.scalars(value, items)?;
        let combine = |op: Operator, values: &[u64]| {
            values.iter().try_fold(0, |sum, &value| op.apply(UINT, sum, value))
        };
        for &item in items {
            let (lanes, lane) = (values.chunks(size).nth(item / size)?, item % size);
            let result = match collective {
                Collective::Reduce(op) => combine(op, lanes)?,
                Collective::InclusiveSum => combine(Operator::Add, &lanes[..=lane])?,
                Collective::Shuffle(distance) => lanes[(lane + distance) % lanes.len()],
                Collective::Broadcast => lanes[0],
                Collective::Any => (combine(Operator::Or, lanes)? != 0).into(),
            };
            self.store(place, [number::convert(UINT, place.ty, result); MOST_LANES], item)?;
        }
        Some(())
    }

    fn assign(&mut self, place: &Place, value: &Expr, item: usize) -> Option<()> {
        let value = self.value(value, item)?;
        self.store(place, value, item)
    }

    fn store(&mut self, place: &Place, value: Bits, item: usize) -> Option<()> {
        self.access(place, Some(value), item).map(drop)
    }

    fn integer(&mut self, expr: &Expr, item: usize) -> Option<i128> {
        Some(expr.ty.value(self.value(expr, item)?[0]))
    }

    fn index(&mut self, place: &Place, item: usize) -> Option<i128> {
        let Some(index) = &place.index else { return Some(0) };
        // An address has 64 bits, so a `ulong` can stand for a negative index.
        Some(LONG.value(LONG.wrap(self.integer(index, item)?)))
    }

    /// Reads a place, after writing to it if there is a `new` value.
    fn access(&mut self, place: &Place, new: Option<Bits>, item: usize) -> Option<Bits> {
        let first = self.index(place, item)?;
        let (mut bits, size) = (Bits::default(), place.ty.times(1).size());
        for lane in 0..place.ty.lanes {
            let margin = if matches!(place.region, Region::Input(_)) { INPUT_MARGIN } else { 0 };
            let (index, new) =
                (usize::try_from(first + (margin + lane) as i128).ok()?, new.map(|new| new[lane]));
            bits[lane] = match place.region {
                Region::Private(start, end) => {
                    let bytes =
                        self.items[item].private[start..end].chunks_exact_mut(size).nth(index)?;
                    if let Some(new) = new {
                        bytes.copy_from_slice(&new.to_le_bytes()[..size]);
                    }
                    number::from_bytes(bytes)
                }
                Region::Input(buffer) => (index < INPUT_LENGTH)
                    .then(|| self.case.inputs[buffer].1[index % INPUT_PERIOD])?,
                Region::Table => *self.case.inputs[0].1.get(index)?,
                Region::Shared => *self.shared.get(index)?,
                Region::Keys(base) => self.case.key(self.launch, base, index)?,
                Region::Far => {
                    sparse::element(place.ty.times(1), self.launch.far_start, index as u64)?
                }
                Region::Output(buffer) => {
                    let id = self.query(Query::GlobalLinearId, item);
                    (*self.owners.get_mut(index)?.get_or_insert(id) == id).then_some(())?;
                    let element = &mut self.results.outputs
                        [if self.launch.aliased { 0 } else { buffer }][index];
                    *element = new.unwrap_or(*element);
                    *element
                }
            };
        }
        Some(bits)
    }

    fn query(&self, query: Query, item: usize) -> u64 {
        let Launch { global, local, offset, scalars, .. } = *self.launch;
        let from_start =
            |axis: usize| self.id[axis] * local[axis] + self.items[item].local_id[axis];
        (match query {
            Query::GlobalId(axis) => offset[axis] + from_start(axis),
            Query::LocalId(axis) => self.items[item].local_id[axis],
            Query::GroupId(axis) => self.id[axis],
            Query::LocalSize(axis) => self.size[axis],
            Query::GlobalSize(axis) => global[axis],
            Query::GlobalLinearId => {
                (from_start(2) * global[1] + from_start(1)) * global[0] + from_start(0)
            }
            Query::LocalLinearId => item,
            Query::GroupItems => self.items.len(),
            Query::Items => self.launch.items(),
            Query::Scalar(index) => scalars[index] as usize,
            Query::GlobalOffset(axis) => offset[axis],
            Query::GroupLinearId => {
                let groups = self.launch.groups();
                (self.id[2] * groups[1] + self.id[1]) * groups[0] + self.id[0]
            }
            Query::Aliased => self.launch.aliased.into(),
            Query::Base(index, _) => self.launch.bases[index] as usize,
            Query::FarStart(_) => self.launch.far_start as usize,
        }) as u64
    }

    fn value(&mut self, expr: &Expr, item: usize) -> Option<Bits> {
        let from: Type = expr.operands.first().map_or(expr.ty, |operand| operand.ty);
        let mut operand = |index: usize| self.value(&expr.operands[index], item);
        let scalar = match &expr.kind {
            Kind::Constant(bits) => *bits,
            Kind::Query(query) => self.query(*query, item),
            Kind::Load(place) => return self.access(place, None, item),
            Kind::Choose => {
                let arm = if operand(0)?[0] != 0 { 1 } else { 2 };
                return operand(arm);
            }
            Kind::LogicalAnd => (operand(0)?[0] != 0 && operand(1)?[0] != 0).into(),
            Kind::LogicalOr => (operand(0)?[0] != 0 || operand(1)?[0] != 0).into(),
            Kind::Walk(strides) => {
                let mut sum = 0;
                for (stride, term) in strides.iter().zip(&expr.operands) {
                    sum += self.integer(term, item)? * if stride.is_backward { -1 } else { 1 };
                }
                LONG.wrap(sum)
            }
            Kind::Relate(relation, array) => {
                let first = self.integer(&expr.operands[0], item)?;
                relate(*relation, array, [first, self.integer(&expr.operands[1], item)?])?
            }
            Kind::Reinterpret => return Some(number::reinterpret(from, expr.ty, operand(0)?)),
            Kind::Build => return components(expr.ty, |lane| Some(operand(lane)?[0])),
            _ => {
                let mut operands = [Bits::default(); 4];
                for (index, bits) in operands.iter_mut().enumerate().take(expr.operands.len()) {
                    *bits = operand(index)?;
                }
                return components(expr.ty, |lane| component(expr, from, &operands, lane));
            }
        };
        Some([scalar; MOST_LANES])
    }
}

/// Nothing if an address might wrap. Only global memory is known to be far from address zero.
fn relate(relation: Relation, array: &Place, [a, b]: [i128; 2]) -> Option<u64> {
    let least = if matches!(array.region, Region::Input(_)) { i32::MIN.into() } else { 0 };
    [a, b].iter().all(|index| (least..=u32::MAX.into()).contains(index)).then_some(())?;
    match relation {
        Relation::Difference => Some(LONG.wrap(a - b)),
        Relation::Bytes => Some(LONG.wrap((a - b) * array.ty.size() as i128)),
        Relation::Compare(op) => op.apply(LONG, LONG.wrap(a), LONG.wrap(b)),
    }
}

fn components(ty: Type, mut each: impl FnMut(usize) -> Option<u64>) -> Option<Bits> {
    let mut bits = Bits::default();
    (0..ty.lanes).try_for_each(|lane| each(lane).map(|part| bits[lane] = part))?;
    Some(bits)
}

/// One component of an expression that evaluates all its operands, of which the first has type `from`.
fn component(expr: &Expr, from: Type, [a, b, c, d]: &[Bits; 4], lane: usize) -> Option<u64> {
    let holds = |op: &Operator, lane: usize| op.apply(from, a[lane], b[lane]) == Some(1);
    Some(match &expr.kind {
        Kind::Unary(function) => function.apply(from, a[lane]),
        Kind::Binary(op) => op.apply(from, a[lane], b[lane])?,
        Kind::Fma => operation::fused(from, [a[lane], b[lane], c[lane]]),
        Kind::Convert => number::convert(from, expr.ty, a[lane]),
        Kind::Saturate => expr.ty.saturate(from.value(a[lane])),
        Kind::Observe => number::observe(from, a[lane]),
        Kind::Swizzle(lanes) => a[lanes[lane]],
        Kind::Shuffle => a[b[lane] as usize % from.lanes],
        Kind::Select(op) => (if holds(op, lane) { c } else { d })[lane],
        Kind::Any(op) => (0..from.lanes).any(|lane| holds(op, lane)).into(),
        Kind::All(op) => (0..from.lanes).all(|lane| holds(op, lane)).into(),
        _ => unreachable!("other expressions are evaluated whole"),
    })
}
