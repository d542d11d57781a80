//! What locks, flags and semaphores give. A wait that would never end is refused.

use super::{Group, update};
use crate::model::*;
use crate::number::{MOST_LANES, UINT, convert};
use crate::operation::Operator;

impl Group<'_> {
    pub(super) fn locked(&mut self, locked: &Locked, item: usize) -> Option<()> {
        let free = self.value(&locked.free, item)?[0];
        let index = self.value(&locked.index, item)?[0] as usize;
        let total = UINT.wrap(self.integer(&locked.value, item)? * locked.repeats as i128);
        if free != Locked::first_value(locked.lock, self.launch) || index >= COUNTERS {
            return None;
        } else if locked.by_leaders && !item.is_multiple_of(self.case.sub_group_size) {
            return Some(());
        }
        let sum = match locked.protocol.is_local {
            // The kernel's end adds the local sums to the first counters.
            true => &mut self.local_counters[index],
            false => &mut self.results.guarded[locked.lock * COUNTERS + index],
        };
        update(sum, Operator::Add, total)
    }

    pub(super) fn relay(&mut self, relay: &Relay, item: usize) -> Option<()> {
        let mut number = |expr| Some(self.value(expr, item)?[0]);
        let (waits, value) = (number(&relay.waits)? != 0, number(&relay.value)?);
        let (from, to) = (number(&relay.from)? as usize, number(&relay.to)? as usize);
        let flags =
            if relay.protocol.is_local { &mut self.local_flags[..] } else { &mut *self.flags };
        let before = if waits { (*flags.get(from)?)? } else { 0 };
        let sum = (before + value) % (1 << 31);
        flags.get_mut(to)?.replace(sum).is_none().then_some(())?;
        self.keep(&relay.result, sum, item)
    }

    pub(super) fn semaphore(&mut self, semaphore: &Semaphore) -> Option<()> {
        let all: Vec<usize> = (0..self.items.len()).collect();
        let values = self.scalars(&semaphore.value, &all)?;
        let leaders = all.into_iter().step_by(self.case.sub_group_size);
        let posted = values[leaders.clone().next_back()?];
        let mut waiters = leaders.take(if semaphore.all_wait { MAX_GROUP } else { 1 });
        waiters.try_for_each(|item| self.keep(&semaphore.result, posted, item))
    }

    fn keep(&mut self, place: &Place, value: u64, item: usize) -> Option<()> {
        self.store(place, [convert(UINT, place.ty, value); MOST_LANES], item)
    }
}
