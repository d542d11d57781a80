//! Random locks, flags and semaphores.

use super::Generator;
use super::expression::Need;
use super::index::Offset;
use super::statement::Context;
use crate::model::*;
use crate::number::*;
use crate::operation::Operator::*;

/// How often a lock is taken in a launch that is meant to outlast the waking of a thread.
const CONTENDED_TAKINGS: usize = 20_000;

/// The most turns that must be taken in a fixed order by different groups. On a busy machine, each
/// can cost a time slice.
const MOST_TURNS: usize = 64;

impl Generator {
    /// Nothing if no kind of wait is sure to end here.
    pub(super) fn waiting(&mut self, context: &Context) -> Option<Stmt> {
        let all_arrive_once = context.nesting == 0 && !self.has_returned;
        if !all_arrive_once || self.has_flags || self.chance(50) {
            return self.locked(context);
        }
        let has_semaphores = self.uses_sub_groups && self.promises.independent_sub_groups;
        let statement =
            if has_semaphores && self.chance(80) { self.semaphore() } else { self.relay()? };
        self.has_flags = true;
        Some(statement)
    }

    fn protocol(&mut self, is_local: bool) -> Protocol {
        use Fencing::*;
        let fencing = self.pick(&[
            None,
            MemFence,
            MemFence,
            ReadAndWrite,
            AcquireRelease,
            Sequential,
            Relaxed,
        ]);
        Protocol {
            is_local,
            fencing,
            is_volatile: fencing == None || self.chance(15),
            is_direct: self.chance(40),
            functions: self.chance(30).then(|| self.attribute()),
        }
    }

    fn most(&self, count: impl Fn(&Launch) -> usize) -> usize {
        self.case.launches.iter().map(count).max().expect("a case has a launch")
    }

    fn locked(&mut self, context: &Context) -> Option<Stmt> {
        use LockStyle::*;
        let is_local =
            self.case.uses_barriers && (!self.promises.groups_may_wait || self.chance(50));
        let (lock, takings) = (self.rng.usize(..LOCKS), self.most(Launch::items) * context.rounds);
        let is_same = |other: &&Locked| other.lock == lock && other.protocol.is_local == is_local;
        let earlier = self.locks.iter().find(is_same).map(|other| (other.style, other.protocol));
        let (style, protocol) = earlier.unwrap_or_else(|| {
            let styles = [
                CompareAndSwap,
                CompareAndSwap,
                Exchange,
                Ticket,
                TestFirst,
                SwapSeen,
                UntilDone,
                UntilDone,
            ];
            (self.pick(&styles), self.protocol(is_local))
        });
        let has_convoy = style == Ticket && takings > MOST_TURNS;
        if !is_local && (!self.promises.groups_may_wait || has_convoy) {
            return None;
        }
        // Sub-groups that take turns are slow enough as it is.
        let is_contended = !is_local && style != Ticket && !self.uses_sub_groups && self.chance(50);
        let (need, is_uniform) = (self.need(false), self.chance(70));
        let locked = Locked {
            lock,
            style,
            protocol,
            free: match Locked::starts_at_base(lock) {
                true => self.offset(Offset::Base(1)).expr.to(UINT),
                false => Expr::constant(UINT, 0),
            },
            index: match self.chance(60) {
                true => Expr::constant(UINT, 0),
                false => self.below(COUNTERS, Need { is_uniform, depth: 0 }),
            },
            value: self.expression(UINT, need).with_constant(Or, 1),
            repeats: if is_contended { CONTENDED_TAKINGS.div_ceil(takings) } else { 1 },
            by_leaders: self.uses_sub_groups
                && (style != UntilDone && !self.promises.locks_within_sub_groups
                    || self.chance(50)),
        };
        self.locks.push(locked.clone());
        Some(Stmt::Locked(Box::new(locked)))
    }

    fn semaphore(&mut self) -> Stmt {
        use SemaphoreStyle::*;
        let style = self.pick(&[CompareAndSwap, CompareAndSwap, Borrow, Exchange, Watch]);
        let (is_local, need) = (self.chance(50), self.need(false));
        Stmt::Semaphore(Box::new(Semaphore {
            style,
            protocol: self.protocol(is_local),
            all_wait: matches!(style, CompareAndSwap | Watch) && self.chance(50),
            value: self.expression(UINT, need).with_constant(Or, 1),
            result: self.varying_scalar(),
        }))
    }

    /// A chained scan over the groups, or along one dimension of a group or of the launch.
    fn relay(&mut self) -> Option<Stmt> {
        use Query::*;
        let groups = self.most(|launch| launch.groups().iter().product());
        let may_cross = self.promises.groups_may_wait && groups <= MOST_TURNS;
        let (query, axis) = (Expr::query, self.pick(&[0, 0, 0, 1, 2]));
        let row = |size: fn(usize) -> Query| {
            (0..axis).fold(Expr::constant(ULONG, 1), |row, axis| row.with(Mul, query(size(axis))))
        };
        let is_by_groups =
            self.sees_groups && may_cross && (self.uses_sub_groups || self.chance(40));
        let is_within_group = self.sees_groups && (!may_cross || self.chance(60));
        let is_local = !is_by_groups && is_within_group && self.chance(50);
        let (position, own, step) = if is_by_groups {
            (query(GroupLinearId), query(GroupLinearId), Expr::constant(ULONG, 1))
        } else if self.uses_sub_groups || !is_within_group && !may_cross {
            return None;
        } else if is_local {
            (query(LocalId(axis)), query(LocalLinearId), row(LocalSize))
        } else if is_within_group {
            (query(LocalId(axis)), self.linear_id(), row(GlobalSize))
        } else {
            let position = query(GlobalId(axis)).with(Sub, query(GlobalOffset(axis)));
            (position, self.linear_id(), row(GlobalSize))
        };
        let (distance, need) = (self.pick(&[1, 1, 1, 2, 3]), self.need(false));
        let relay = Stmt::Relay(Box::new(Relay {
            protocol: self.protocol(is_local),
            is_packed: self.chance(50),
            waits: Expr::constant(ULONG, distance as i128).with(LessEqual, position),
            from: own.clone().with(Sub, step.with_constant(Mul, distance)),
            to: own,
            value: self.expression(UINT, need).with_constant(Or, 1),
            result: self.varying_scalar(),
        }));
        let is_first = query(LocalLinearId).with_constant(Equal, 0);
        Some(if is_by_groups { Stmt::If(is_first, vec![relay], Vec::new()) } else { relay })
    }
}
