//! Decides what a launch allows its code, besides its facts.

use cruller_gpu::{Coarsening, Plan, WIDEST_ACCESS};
use cruller_runtime::{Argument, Launch};

/// The most groups that one block does.
const MOST_GROUPS: u32 = 4;

/// A coarsened launch must still fill the GPU so many times, or its last blocks would run nearly alone.
const LEAST_WAVES: u64 = 3;

/// With more shared memory than this for each thread, a multiprocessor holds fewer of them.
const LOCAL_BYTES_PER_THREAD: u64 = 64;

/// Any GPU has room for this much besides what [`Plan::has_spare_local_memory`] allows.
const MODEST_LOCAL_BYTES: u64 = 7 << 10;

/// What any GPU gives a block.
const LEAST_SHARED_MEMORY: u64 = 48 << 10;

pub struct Planner {
    resident_threads: u64,
    /// The groups of a block, if the user has set that.
    forced: Option<u32>,
}

impl Planner {
    pub fn new(resident_threads: u32) -> Planner {
        let is_width = |width: &u32| width.is_power_of_two() && *width <= 64;
        let forced = cruller_env::WIDTH.parse(|text| text.parse().ok().filter(is_width));
        Planner { resident_threads: resident_threads.into(), forced }
    }

    /// `variable_bytes` is the size of the kernel's local variables.
    pub fn plan(&self, launch: &Launch, variable_bytes: u64) -> Plan {
        let is_aligned = launch.arguments.iter().all(|argument| match *argument {
            Argument::Memory { address, .. } | Argument::Shared(address, _) => {
                address.is_multiple_of(WIDEST_ACCESS)
            }
            // Each is aligned for the largest type that fits into it.
            Argument::Local(bytes) => bytes >= WIDEST_ACCESS,
            Argument::Bits(_) | Argument::Bytes(_) => true,
        });
        let local_bytes = launch.local_layout(variable_bytes).1;
        let has_spare_local_memory = local_bytes <= MODEST_LOCAL_BYTES;
        Plan {
            is_aligned,
            has_spare_local_memory,
            coarsening: self.coarsening(launch, local_bytes),
        }
    }

    fn coarsening(&self, Launch { range, .. }: &Launch, local_bytes: u64) -> Option<Coarsening> {
        let waves = range.items() / self.resident_threads / LEAST_WAVES;
        let mut factor = self.forced.map_or(waves.min(MOST_GROUPS.into()), u64::from);
        if factor < 2 || !range.is_uniform() {
            return None;
        }
        let local_bytes =
            if local_bytes == 0 { 0 } else { local_bytes.next_power_of_two().max(128) };
        let room = match self.forced {
            None => LEAST_SHARED_MEMORY.min(LOCAL_BYTES_PER_THREAD * range.group_items()),
            Some(_) => LEAST_SHARED_MEMORY,
        };
        factor = 1 << factor.min(room / local_bytes.max(1)).checked_ilog2()?;
        // Along a later dimension, the copies more often read the same elements.
        let least = if self.forced.is_some() { factor } else { 4 * factor };
        let axis = range.groups().iter().rposition(|&groups| groups >= least)? as u8;
        (factor > 1).then_some(Coarsening {
            axis,
            factor: factor as u32,
            local_bytes,
            is_forced: self.forced.is_some(),
        })
    }
}
