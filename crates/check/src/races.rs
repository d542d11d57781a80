//! Finds accesses to one place that nothing orders.
//!
//! One clock ticks at each group and each barrier. Every word remembers its last write and one
//! read, with their times, and a few thresholds tell whether such a time is safely in the past.
//! One read is enough because work-items run in order: it is the earliest that is not yet safe.

use crate::sites::Site;
use std::ops::Range;

/// `CLK_LOCAL_MEM_FENCE` and `CLK_GLOBAL_MEM_FENCE`.
const LOCAL_FENCE: u64 = 1;
const GLOBAL_FENCE: u64 = 2;
/// `CLK_IMAGE_MEM_FENCE`. Images count as global memory.
const IMAGE_FENCE: u64 = 4;

/// A load, a store or an atomic operation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Access {
    /// 0 if there was none.
    pub time: u32,
    pub site: Site,
    pub item: u16,
    pub writes: bool,
    pub atomic: bool,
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
        self.local_barrier = self.now;
        self.global_barrier = self.now;
        self.last_fence = 0;
        self.acquired = false;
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
        let sub_group = |access: Access| (u32::from(access.item) / self.sub_group_size) as usize;
        let is_ordered = past.time >= self.group.start
            && (past.item == present.item
                || sub_group(past) == sub_group(present)
                    && past.time < self.sub_group_barriers[sub_group(past)]);
        // The atomic operation that publishes is itself ordered before what its observer does.
        let is_published = || {
            let released = self.group_at(past.time).released;
            past.time < released || past.atomic && released != 0
        };
        !(is_ordered || self.acquired && is_published())
    }
}

/// Shadow memory is allocated for this many bytes at a time.
const PAGE_BYTES: u64 = 1024;

/// The last write, and a read or an earlier write.
type Cell = [Access; 2];

/// A cell covers 2^shift bytes. Cells are split when an access is smaller.
#[derive(Clone, Debug, Default)]
struct Page {
    shift: u32,
    /// Empty until the first access.
    cells: Vec<Cell>,
}

impl Page {
    #[cold]
    fn refine(&mut self, shift: u32) {
        let coarse = |index: u64| self.cells.get((index << shift >> self.shift) as usize);
        let finer =
            (0..PAGE_BYTES >> shift).map(|index| coarse(index).copied().unwrap_or_default());
        *self = Page { shift, cells: finer.collect() };
    }

    fn cells(&mut self, offset: u64, size: u64) -> &mut [Cell] {
        let shift = (offset | size).trailing_zeros();
        if shift < self.shift || self.cells.is_empty() {
            self.refine(shift);
        }
        &mut self.cells[(offset >> self.shift) as usize..((offset + size) >> self.shift) as usize]
    }
}

/// The accesses to a stretch of memory.
#[derive(Debug)]
pub struct History {
    start: u64,
    is_local: bool,
    pages: Vec<Page>,
}

impl History {
    pub fn new(start: u64, end: u64, is_local: bool) -> History {
        let pages = vec![Page::default(); (end - start).div_ceil(PAGE_BYTES) as usize];
        History { start, is_local, pages }
    }

    /// Notes an access, and gives an earlier one that races with it. If `repeats`, it is a write
    /// that leaves the memory as it is, and so does not race with another write.
    pub fn note(
        &mut self,
        clock: &Clock,
        access: Access,
        bytes: Range<u64>,
        repeats: bool,
    ) -> Option<Access> {
        let mut at = bytes.start - self.start;
        let end = bytes.end - self.start;
        let mut conflict = None;
        while at < end {
            let size = (end - at).min(PAGE_BYTES - at % PAGE_BYTES);
            for cell in self.pages[(at / PAGE_BYTES) as usize].cells(at % PAGE_BYTES, size) {
                conflict = update(cell, clock, access, self.is_local, repeats).or(conflict);
            }
            at += size;
        }
        conflict
    }
}

fn update(
    cell: &mut Cell,
    clock: &Clock,
    access: Access,
    is_local: bool,
    repeats: bool,
) -> Option<Access> {
    let [written, seen] = *cell;
    let conflicts = |past: &Access| clock.conflicts(*past, access, is_local);
    let has_room = clock.is_settled(seen, is_local);
    if !access.writes {
        if has_room || seen.atomic && !access.atomic {
            cell[1] = access;
        }
        return Some(written).filter(conflicts).or(Some(seen).filter(|s| s.writes && conflicts(s)));
    }
    // An atomic operation must not hide the write before it: later atomic ones race with a plain
    // store, and this work-item's own plain accesses race with another's atomic operation.
    let is_worth_more = !written.atomic || seen.atomic || seen.time == 0 || is_local;
    if has_room && access.atomic && is_worth_more && written.time > seen.time {
        cell[1] = written;
    }
    cell[0] = access;
    if conflicts(&written) { (!repeats).then_some(written) } else { Some(seen).filter(conflicts) }
}
