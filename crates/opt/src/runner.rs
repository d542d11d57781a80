//! The names of all passes, and what a user may ask to see of them.

use std::cell::RefCell;
use std::fmt::Write;
use std::time::{Duration, Instant};

macro_rules! passes {
    ($($variant:ident = $name:literal,)*) => {
        /// A step of the compiler, in about the order in which they first run.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pass { $($variant,)* }

        impl Pass {
            pub const ALL: &[Pass] = &[$(Pass::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Pass::$variant => $name,)* }
            }
        }
    };
}

passes! {
    Approximate = "approximate",
    Promote = "promote",
    Chains = "chains",
    Inline = "inline",
    Simplify = "simplify",
    Clean = "clean",
    Specialise = "specialise",
    Polling = "polling",
    Flatten = "flatten",
    Unroll = "unroll",
    Addresses = "addresses",
    LoopMemory = "loop-memory",
    Coarsen = "coarsen",
    Rejoin = "rejoin",
    Release = "release",
    Integers = "integers",
    Prepare = "prepare",
    TakeTurns = "take-turns",
    Plan = "plan",
    Private = "private",
    Indices = "indices",
    Regions = "regions",
    Fission = "fission",
    OwnLoops = "own-loops",
    Vectorise = "vectorise",
    Calls = "calls",
    Pack = "pack",
    Finish = "finish",
    Scalarise = "scalarise",
    ExpandMemory = "expand-memory",
    ExpandArithmetic = "expand-arithmetic",
    Masks = "masks",
    Split = "split",
    Hoist = "hoist",
    Ordering = "ordering",
    Generate = "generate",
}

/// Takes the IR's text after a pass.
type Printer = fn(&str);

/// Watches the passes of one compilation. The default watches nothing.
#[derive(Debug, Default)]
pub struct Runner {
    printing: Option<(Vec<Pass>, Printer)>,
    clock: Option<RefCell<Clock>>,
}

#[derive(Debug)]
struct Clock {
    /// How often each pass ran, and for how long without the passes within it.
    totals: Vec<(u32, Duration)>,
    /// The time of the passes that have ended within the running one.
    nested: Duration,
}

impl Runner {
    /// Hands `print` the function after each of these passes. It also has every pass verified.
    pub fn printing(self, passes: Vec<Pass>, print: fn(&str)) -> Runner {
        Runner { printing: Some((passes, print)), ..self }
    }

    pub fn timing(self) -> Runner {
        let clock =
            Clock { totals: vec![Default::default(); Pass::ALL.len()], nested: Duration::ZERO };
        Runner { clock: Some(clock.into()), ..self }
    }

    pub fn verifies(&self) -> bool {
        cfg!(debug_assertions) || self.printing.is_some()
    }

    /// Counts `work` towards a pass.
    pub fn time<T>(&self, pass: Pass, work: impl FnOnce() -> T) -> T {
        let Some(clock) = &self.clock else { return work() };
        let earlier_siblings = std::mem::take(&mut clock.borrow_mut().nested);
        let begun = Instant::now();
        let result = work();
        let elapsed = begun.elapsed();
        let Clock { totals, nested } = &mut *clock.borrow_mut();
        totals[pass as usize].0 += 1;
        totals[pass as usize].1 += elapsed.saturating_sub(*nested);
        *nested = earlier_siblings + elapsed;
        result
    }

    pub(crate) fn print(&self, pass: Pass, func: &cruller_ir::Function) {
        if let Some((_, print)) =
            self.printing.as_ref().filter(|(passes, _)| passes.contains(&pass))
        {
            print(&format!("; after {}\nfunction {func}\n", pass.name()));
        }
    }

    /// A table of the passes that ran, the slowest first, if they were timed.
    pub fn times(&self) -> Option<String> {
        let clock = self.clock.as_ref()?.borrow();
        let mut rows: Vec<_> = Pass::ALL.iter().zip(&clock.totals).collect();
        rows.retain(|(_, (runs, _))| *runs > 0);
        rows.sort_by_key(|(_, (_, time))| std::cmp::Reverse(*time));
        let total: Duration = rows.iter().map(|(_, (_, time))| *time).sum();
        let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
        let mut table = format!("{:<18} {:>5} {:>10} {:>6}\n", "pass", "runs", "ms", "share");
        for (pass, &(runs, time)) in rows {
            let share = 100.0 * time.div_duration_f64(total);
            let time = milliseconds(time);
            let _ = writeln!(table, "{:<18} {runs:>5} {time:>10.3} {share:>5.1}%", pass.name());
        }
        let _ = writeln!(table, "{:<24} {:>10.3}", "total", milliseconds(total));
        Some(table)
    }
}
