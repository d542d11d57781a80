//! Follows the work-items of a group to its barriers, and finds those that stray.

use crate::sites::Site;

/// A work-item, and the barrier that it waits at.
pub type Arrival = (u32, Site);

/// The work-items that wait at a barrier.
#[derive(Default)]
pub struct Gathering {
    arrivals: Vec<Arrival>,
    flags: u64,
    /// Which turns of the loops around the barrier the first of them is in.
    turns: u64,
    out_of_step: Option<Arrival>,
    /// How many have yet to leave the previous barrier. Some may reach the next before that.
    leaving: usize,
}

/// Who was there when a barrier opened.
pub struct Opening {
    pub first: Arrival,
    /// How many were at the same barrier as the first.
    pub count: u64,
    /// One that was at another.
    pub stray: Option<Arrival>,
    /// One that was at the same barrier, but in another turn of a loop.
    pub out_of_step: Option<Arrival>,
    /// The kinds of memory that all of them asked to have ordered.
    pub flags: u64,
}

impl Gathering {
    pub fn arrive(&mut self, arrival: Arrival, flags: u64, turns: u64) {
        match self.arrivals.first() {
            None => (self.flags, self.turns, self.out_of_step) = (flags, turns, None),
            Some(first) if first.1 == arrival.1 && turns != self.turns => {
                self.out_of_step.get_or_insert(arrival);
            }
            Some(_) => {}
        }
        self.flags &= flags;
        self.arrivals.push(arrival);
    }

    /// The first work-item to pass a barrier finds who else has come to it.
    pub fn depart(&mut self) -> Option<Opening> {
        if self.leaving > 0 {
            self.leaving -= 1;
            return None;
        }
        self.leaving = self.arrivals.len().saturating_sub(1);
        self.open()
    }

    /// Ends the group, and finds those that still wait.
    pub fn finish(&mut self) -> Option<Opening> {
        self.leaving = 0;
        self.open()
    }

    fn open(&mut self) -> Option<Opening> {
        let first = *self.arrivals.first()?;
        let count = self.arrivals.iter().filter(|arrival| arrival.1 == first.1).count() as u64;
        let stray = self.arrivals.iter().copied().find(|arrival| arrival.1 != first.1);
        self.arrivals.clear();
        Some(Opening { first, count, stray, out_of_step: self.out_of_step, flags: self.flags })
    }
}
