//! Finds accesses to one place that nothing orders.
//!
//! One clock ticks at each group and each barrier. Every word remembers its last write and one
//! read, with their times, and a few thresholds tell whether such a time is safely in the past.
//! One read is enough because work-items run in order: it is the earliest that is not yet safe.

use crate::sites::Site;

/// `CLK_LOCAL_MEM_FENCE` and `CLK_GLOBAL_MEM_FENCE`.
const LOCAL_FENCE: u64 = 1;
const GLOBAL_FENCE: u64 = 2;
/// `CLK_IMAGE_MEM_FENCE`. Images count as global memory.
const IMAGE_FENCE: u64 = 4;

/// An access. It is stored as plain numbers, so that untouched shadow memory costs nothing.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// 0 if there was none.
    pub time: u32,
    pub site: Site,
    pub item: u32,
    pub writes: bool,
    pub atomic: bool,
}

type Record = [u32; 3];

impl Access {
    fn pack(self) -> Record {
        [
            self.time,
            self.site,
            self.item << 2 | u32::from(self.writes) << 1 | u32::from(self.atomic),
        ]
    }

    fn unpack([time, site, who]: Record) -> Access {
        Access { time, site, item: who >> 2, writes: who & 2 != 0, atomic: who & 1 != 0 }
    }
}

/// A group that has run.
#[derive(Clone, Copy, Debug, Default)]
struct Group {
    id: u64,
    start: u32,
    /// What it did before this time is published by a fence and then an atomic operation.
    released: u32,
}

#[derive(Debug, Default)]
pub struct Clock {
    pub now: u32,
    earlier: Vec<Group>,
    group: Group,
    /// When the last barriers for local and for global memory were.
    local_barrier: u32,
    global_barrier: u32,
    sub_group_size: u32,
    sub_group_barriers: Vec<u32>,
    last_fence: u32,
    /// Whether the group has used an atomic operation, and so may have seen a release.
    acquired: bool,
}

impl Clock {
    pub fn new(sub_group_size: u32, items: u64) -> Clock {
        let sub_group_barriers = vec![0; items.div_ceil(sub_group_size.into()) as usize];
        Clock { sub_group_size, sub_group_barriers, ..Clock::default() }
    }

    fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }

    pub fn start_group(&mut self, id: u64) {
        let group = Group { id, start: self.tick(), released: 0 };
        self.earlier.push(std::mem::replace(&mut self.group, group));
        (self.local_barrier, self.global_barrier) = (self.now, self.now);
        (self.last_fence, self.acquired) = (0, false);
    }

    pub fn barrier(&mut self, flags: u64) {
        self.tick();
        if flags & LOCAL_FENCE != 0 {
            self.local_barrier = self.now;
        }
        if flags & (GLOBAL_FENCE | IMAGE_FENCE) != 0 {
            self.global_barrier = self.now;
        }
    }

    pub fn sub_group_barrier(&mut self, item: u32) {
        self.sub_group_barriers[(item / self.sub_group_size) as usize] = self.tick();
    }

    pub fn fence(&mut self) {
        self.last_fence = self.tick();
    }

    pub fn release(&mut self) {
        self.group.released = self.last_fence;
    }

    pub fn acquire(&mut self) {
        self.acquired = true;
    }

    fn group_at(&self, time: u32) -> &Group {
        if time >= self.group.start {
            return &self.group;
        }
        &self.earlier[self.earlier.partition_point(|group| group.start <= time) - 1]
    }

    /// The linear id of the group that was running at a time.
    pub fn group_id(&self, time: u32) -> u64 {
        self.group_at(time).id
    }

    /// Whether a past access is ordered before anything that any work-item of this group does.
    fn is_settled(&self, past: Access, is_local: bool) -> bool {
        match is_local {
            true => past.time < self.local_barrier,
            false => past.time == 0 || (self.group.start..self.global_barrier).contains(&past.time),
        }
    }

    fn conflicts(&self, past: Access, present: Access, is_local: bool) -> bool {
        if self.is_settled(past, is_local) || past.atomic && present.atomic {
            return false;
        }
        let sub_group = |access: Access| (access.item / self.sub_group_size) as usize;
        let is_ordered = past.time >= self.group.start
            && (past.item == present.item
                || sub_group(past) == sub_group(present)
                    && past.time < self.sub_group_barriers[sub_group(past)]);
        !(is_ordered || self.acquired && past.time < self.group_at(past.time).released)
    }
}

/// The accesses to a stretch of memory.
#[derive(Debug)]
pub struct History {
    start: u64,
    pub end: u64,
    is_local: bool,
    /// A cell covers 2^shift bytes. Cells are split when an access is smaller.
    shift: u32,
    /// The last write and a read for each cell; empty until the first access.
    cells: Vec<[Record; 2]>,
}

impl History {
    pub fn new(start: u64, end: u64, is_local: bool) -> History {
        History { start, end, is_local, shift: 3, cells: Vec::new() }
    }

    #[cold]
    fn refine(&mut self, shift: u32) {
        let mut finer = vec![[[0; 3]; 2]; (self.end - self.start).div_ceil(1 << shift) as usize];
        for (parts, cell) in finer.chunks_mut(1 << (self.shift - shift)).zip(&self.cells) {
            if cell[0][0] != 0 || cell[1][0] != 0 {
                parts.fill(*cell);
            }
        }
        (self.cells, self.shift) = (finer, shift);
    }

    fn cells(&mut self, address: u64, size: u64) -> (&mut [[Record; 2]], bool) {
        let offset = address - self.start;
        let shift = (offset | size).trailing_zeros().min(self.shift);
        if shift < self.shift || self.cells.is_empty() {
            self.refine(shift);
        }
        let range = (offset >> shift) as usize..((offset + size) >> shift) as usize;
        (&mut self.cells[range], self.is_local)
    }

    /// Gives an earlier access that races with this one, if there is any.
    pub fn read(
        &mut self,
        clock: &Clock,
        access: Access,
        address: u64,
        size: u64,
    ) -> Option<Access> {
        let (cells, is_local) = self.cells(address, size);
        let mut conflict = None;
        for [write, read] in cells {
            let (written, seen) = (Access::unpack(*write), Access::unpack(*read));
            if clock.conflicts(written, access, is_local) {
                conflict = Some(written);
            }
            if clock.is_settled(seen, is_local) || seen.atomic && !access.atomic {
                *read = access.pack();
            }
        }
        conflict
    }

    /// If `repeats`, the write leaves the memory as it is, and so does not race with a write.
    pub fn write(
        &mut self,
        clock: &Clock,
        access: Access,
        (address, size): (u64, u64),
        repeats: bool,
    ) -> Option<Access> {
        let (cells, is_local) = self.cells(address, size);
        let mut conflict = None;
        for [write, read] in cells {
            let (written, seen) = (Access::unpack(*write), Access::unpack(*read));
            if clock.conflicts(written, access, is_local) {
                if !repeats {
                    conflict = Some(written);
                }
            } else if clock.conflicts(seen, access, is_local) {
                conflict = Some(seen);
            }
            // Later atomic operations race with a plain store, though not with this one.
            if access.atomic
                && !written.atomic
                && written.time > seen.time
                && clock.is_settled(seen, is_local)
            {
                *read = *write;
            }
            *write = access.pack();
        }
        conflict
    }
}
