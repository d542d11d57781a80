//! Mapping a memory object for the host.
//!
//! A mapping lasts from the call that enqueues its map to the one that enqueues its unmap. Two
//! mappings for writing may not share a byte, even through different views of one allocation.

use super::{Mem, Region, Storage, Use, Visit};
use crate::{Command, Result, ensure, error};
use rangemap::RangeSet;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

/// What the host does with mapped memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapMode {
    Read,
    Write,
    ReadWrite,
    /// It writes, and the old content is lost.
    Overwrite,
}

struct LiveMap {
    /// From its first byte to its last, in the object.
    range: Range<u64>,
    /// What the host may write, if anything.
    claim: Option<Claim>,
}

/// The right to write some bytes. It ends when it is dropped, so a view that is released while it
/// is mapped does not block its parent for good.
struct Claim {
    storage: Arc<Storage>,
    footprint: Footprint,
}

impl Claim {
    fn new(storage: &Arc<Storage>, footprint: Footprint) -> Result<Claim> {
        let is_free = storage.claims.lock().try_add(footprint);
        ensure!(is_free, InvalidOperation, "the region overlaps one that is mapped for writing");
        Ok(Claim { storage: storage.clone(), footprint })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.storage.claims.lock().remove(self.footprint);
    }
}

/// The live mappings of one object.
#[derive(Default)]
pub(super) struct LiveMaps {
    by_address: BTreeMap<u64, VecDeque<LiveMap>>,
    count: usize,
}

impl LiveMaps {
    /// An unmap names only an address. If several mappings have it, that for writing ends first:
    /// the application may have meant that one, and be about to map it again.
    fn add(&mut self, address: u64, mapping: LiveMap) {
        let mappings = self.by_address.entry(address).or_default();
        if mapping.claim.is_some() {
            mappings.push_front(mapping);
        } else {
            mappings.push_back(mapping);
        }
        self.count += 1;
    }

    fn take(&mut self, address: u64) -> Option<LiveMap> {
        let mappings = self.by_address.get_mut(&address)?;
        let mapping = mappings.pop_front()?;
        if mappings.is_empty() {
            self.by_address.remove(&address);
        }
        self.count -= 1;
        Some(mapping)
    }
}

/// The bytes of a [`Region`], without the hold on its object.
#[derive(Clone, Copy, PartialEq)]
struct Footprint {
    address: u64,
    pitches: [u64; 2],
    extent: [u64; 3],
}

impl Footprint {
    fn of(region: &Region) -> Footprint {
        let extent = if region.is_dense() { [region.bytes(), 1, 1] } else { region.extent() };
        Footprint { address: region.address(), pitches: region.pitches(), extent }
    }

    fn rows(self) -> impl Iterator<Item = Range<u64>> {
        let [row_pitch, slice_pitch] = self.pitches;
        let [width, height, depth] = self.extent;
        let slices = (0..depth).map(move |z| self.address + z * slice_pitch);
        let starts = slices.flat_map(move |slice| (0..height).map(move |y| slice + y * row_pitch));
        starts.map(move |start| start..start + width)
    }
}

/// The bytes of one allocation that are mapped for writing. They are kept row by row, because the
/// rows of two tiles of an image interleave without touching.
#[derive(Default)]
pub(super) struct Claims {
    rows: RangeSet<u64>,
    /// A claim with nothing to be compared with, which is the usual case, is not cut into rows.
    sole: Option<Footprint>,
}

impl Claims {
    /// Adds `claim` unless it overlaps another, and says whether it did.
    fn try_add(&mut self, claim: Footprint) -> bool {
        if self.sole.is_none() && self.rows.is_empty() {
            self.sole = Some(claim);
            return true;
        }
        self.rows.extend(self.sole.take().into_iter().flat_map(Footprint::rows));
        let fits = !claim.rows().any(|row| self.rows.overlaps(&row));
        if fits {
            self.rows.extend(claim.rows());
        }
        fits
    }

    fn remove(&mut self, claim: Footprint) {
        if self.sole.take_if(|sole| *sole == claim).is_none() {
            claim.rows().for_each(|row| self.rows.remove(row));
        }
    }
}

impl Mem {
    pub fn map_count(&self) -> usize {
        self.mappings.lock().count
    }

    /// Maps `region` of this object, and returns its address. `enqueue` gets the command that
    /// brings the content to the host.
    pub fn map(
        &self,
        region: &Region,
        mode: MapMode,
        enqueue: impl FnOnce(Command) -> Result<()>,
    ) -> Result<u64> {
        let written = mode != MapMode::Read;
        self.flags
            .check_host_access(matches!(mode, MapMode::Read | MapMode::ReadWrite), written)?;
        let usage = if mode == MapMode::Overwrite { Use::Overwrite } else { Use::Read };
        let visit = region.visit(usage).filter(|_| !region.is_empty());
        let visit = visit.ok_or_else(|| error!(InvalidValue, "there is nothing to map"))?;
        let claim =
            written.then(|| Claim::new(&self.storage, Footprint::of(region))).transpose()?;
        let mapping = LiveMap { range: visit.range.clone(), claim };
        enqueue(Command::on_host(visit))?;
        if written {
            self.note_content(&mapping.range, true);
        }
        self.note_mapped(&mapping.range, written);
        self.mappings.lock().add(region.address(), mapping);
        Ok(region.address())
    }

    /// Ends the mapping at `address`, unless `enqueue` refuses the command for that.
    pub fn unmap(
        self: &Arc<Self>,
        address: u64,
        enqueue: impl FnOnce(Command) -> Result<()>,
    ) -> Result<()> {
        let mapping = self.mappings.lock().take(address);
        let mapping = mapping.ok_or_else(|| error!(InvalidValue, "{address:#x} is not mapped"))?;
        let LiveMap { range, claim } = mapping;
        // The claim goes first, since the unmap's callback may map again before this call returns.
        let footprint = claim.map(|claim| claim.footprint);
        let written = if footprint.is_some() { range.clone() } else { 0..0 };
        let visit = Visit { object: self.clone(), range: written, usage: Use::Overwrite };
        let outcome = enqueue(Command::on_host(visit));
        if outcome.is_ok() {
            self.note_unmapped(&range, footprint.is_some());
        } else {
            // Only a map that raced with this call can have taken the bytes meanwhile.
            let claim = footprint.and_then(|footprint| Claim::new(&self.storage, footprint).ok());
            self.mappings.lock().add(address, LiveMap { range, claim });
        }
        outcome
    }
}
