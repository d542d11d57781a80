//! Counts of what the tiers have done.

use std::sync::atomic::{AtomicU64, Ordering};

/// A count that any thread can raise.
#[derive(Debug, Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }
}

/// What a [`Cpu`](crate::Cpu) has done so far.
#[derive(Debug, Default)]
pub struct Statistics {
    pub first_tier_groups: Counter,
    pub optimised_groups: Counter,
    /// Variants that LLVM compiled.
    pub compiled_variants: Counter,
    /// Contests between two forms of a variant that have been decided.
    pub contests: Counter,
    /// Launches that ran block by block with others.
    pub chained_launches: Counter,
    /// Variants that came from the cache.
    pub cached_variants: Counter,
}
