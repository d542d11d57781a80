//! Times launches and transfers for `cruller profile`, from their first unit to their end.

use crate::job::{Chunks, Task};
use cruller_runtime::profile::{self, Activity, Span};
use cruller_runtime::sync::Mutex;
use cruller_runtime::{Source, Transfer};
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

pub const FIRST_TIER: &str = "first tier";
pub const OPTIMISING_TIER: &str = "optimising tier";

#[derive(Default)]
pub struct ProfiledLaunch(Mutex<Option<Box<Span>>>);

impl ProfiledLaunch {
    /// Notes that some groups are about to run.
    pub fn running(&self, kernel: &str, optimised: bool) {
        if !profile::is_on() {
            return;
        }
        let tier = if optimised { OPTIMISING_TIER } else { FIRST_TIER };
        match &mut *self.0.lock() {
            Some(span) if span.record.detail != tier => span.record.detail = "both tiers".into(),
            Some(_) => {}
            unset => *unset = Span::begin(Activity::Kernel, kernel, tier).map(Box::new),
        }
    }
}

pub struct ProfiledTransfer {
    transfer: Transfer,
    span: OnceLock<Option<Span>>,
}

impl ProfiledTransfer {
    pub fn new(transfer: Transfer) -> ProfiledTransfer {
        ProfiledTransfer { transfer, span: OnceLock::new() }
    }

    fn begin(&self) -> Option<Span> {
        let Transfer { from, to, .. } = &self.transfer;
        let name = match from {
            Source::Pattern(_) => "fill",
            Source::Region(from) => match (from.owner(), to.owner()) {
                (None, Some(_)) => "write",
                (Some(_), None) => "read",
                _ => "copy",
            },
        };
        let mut span = Span::begin(Activity::Transfer, name, "")?;
        span.record.amount = to.bytes();
        Some(span)
    }
}

impl Task for ProfiledTransfer {
    fn units(&self) -> Range<u64> {
        self.transfer.units()
    }

    fn estimate(&self) -> Option<Duration> {
        self.transfer.estimate()
    }

    fn work(&self, chunks: &mut Chunks) {
        self.span.get_or_init(|| self.begin());
        self.transfer.work(chunks);
    }

    fn finish(self: Box<Self>, busy: Duration) {
        Box::new(self.transfer).finish(busy);
    }
}
