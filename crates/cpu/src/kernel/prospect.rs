//! Whether a hot kernel is worth its time in the generator, which cannot be stopped.
//!
//! A kernel that sets up a program runs once, and must not keep a processor from those that follow, even if it is
//! still running when the question comes up.

use super::HOT;
use std::time::Duration;

/// A kernel that may never run again is optimised only if that should take no more than this many times its heat.
const ALLOWANCE: u32 = 2;

/// Up to this much compiling is staked on a second launch of a kernel that has had only one.
const STAKE: Duration = Duration::from_millis(150);

/// One that was passed over is weighed again once its heat is that time divided by this.
const SECOND_THOUGHT: u32 = 16;

/// What a kernel has done so far.
pub struct Prospect {
    pub heat: Duration,
    pub is_dormant: bool,
    pub first_groups: u64,
    /// The groups that the heat comes from.
    pub warming_groups: u64,
}

impl Prospect {
    pub fn repays(&self, time: Duration) -> bool {
        let to_come = match self.is_dormant {
            true => Some(Duration::ZERO),
            false => self.rest_of_only_launch().filter(|_| time > STAKE),
        };
        to_come.is_none_or(|to_come| time <= (self.heat + to_come) * ALLOWANCE)
    }

    /// How much longer a kernel that did not repay `time` must run before it is weighed again.
    pub fn heat_before_second_thought(&self, time: Duration) -> Duration {
        let foreseen = self.rest_of_only_launch().unwrap_or_default();
        (HOT + foreseen).max((time / SECOND_THOUGHT).saturating_sub(self.heat))
    }

    /// The heat that the first launch has yet to add. Nothing if another has run, or if no group has ended.
    fn rest_of_only_launch(&self) -> Option<Duration> {
        let left = self.first_groups.checked_sub(self.warming_groups)?;
        let each = (self.heat.as_nanos() as u64).checked_div(self.warming_groups)?;
        Some(Duration::from_nanos(each.saturating_mul(left)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_millis(500);

    /// A running kernel, whose groups have taken 1 ms each.
    fn after(warming_groups: u64, first_groups: u64) -> Prospect {
        let heat = Duration::from_millis(warming_groups);
        Prospect { heat, is_dormant: false, first_groups, warming_groups }
    }

    #[test]
    fn a_long_compilation_needs_a_long_first_launch_or_a_second_one() {
        assert!(!after(80, 100).repays(LONG));
        assert!(!after(100, 100).repays(LONG));
        assert!(after(80, 250).repays(LONG));
        assert!(after(101, 100).repays(LONG));
        assert!(after(0, 100).repays(LONG), "its groups may be of any length");
    }

    #[test]
    fn a_short_compilation_is_refused_only_to_a_dormant_kernel() {
        assert!(after(5, 5).repays(STAKE));
        assert!(!Prospect { is_dormant: true, ..after(10, 5) }.repays(STAKE));
        assert!(Prospect { is_dormant: true, ..after(100, 5) }.repays(STAKE));
    }

    #[test]
    fn the_rest_of_the_launch_does_not_reopen_the_question() {
        assert_eq!(
            after(80, 100).heat_before_second_thought(LONG),
            HOT + Duration::from_millis(20)
        );
    }
}
