//! Random launches. A later one mostly differs from the one before in a single way, so that just
//! one of the facts that the compiler assumed stops holding.

use super::{Size, interesting, pick};
use crate::model::*;
use crate::sparse;
use fastrand::Rng;

pub struct Launcher<'a> {
    pub rng: &'a mut Rng,
    pub case: &'a Case,
    pub size: Size,
    pub sees_groups: bool,
    /// How much of the sparse mapping the kernel can reach.
    pub far_bytes: u64,
    pub most_items: usize,
}

impl Launcher<'_> {
    pub fn launches(&mut self) -> Vec<Launch> {
        let count = match self.size {
            Size::Large => pick(self.rng, &[2, 2, 2, 3]),
            // Each change of facts costs another compilation.
            Size::Small | Size::Tiny if self.rng.u8(..6) == 0 => pick(self.rng, &[2, 2, 2, 3]),
            Size::Small | Size::Tiny => 1,
        };
        let mut launches = vec![self.fresh()];
        while launches.len() < count {
            let is_fresh = self.rng.u8(..if self.size == Size::Large { 2 } else { 8 }) == 0;
            let next =
                if is_fresh { self.fresh() } else { self.changed(&launches[launches.len() - 1]) };
            launches.push(next);
        }
        launches
    }

    fn changed(&mut self, before: &Launch) -> Launch {
        let (mut launch, other) = (before.clone(), self.fresh());
        let axis = self.rng.usize(..launch.dimensions);
        match self.rng.u8(..8) {
            0 => launch.scalars = other.scalars,
            1..=3 => launch.bases = other.bases,
            4 => launch.aliased = !launch.aliased,
            5 => launch.far_start = other.far_start,
            6 => launch.offset[axis] = self.offset(),
            _ => launch.global[axis] += launch.local[axis],
        }
        if self.fits(&launch) { launch } else { other }
    }

    fn fits(&self, launch: &Launch) -> bool {
        launch.items() <= self.most_items
    }

    fn offset(&mut self) -> usize {
        pick(self.rng, &[0, 3, 250, 65_530, (1 << 31) - 5, (1 << 32) - 9, 1 << 40])
    }

    /// A number that is large for its width, and often wraps if an id is added.
    fn base(&mut self, bits: u32) -> u64 {
        let near = self.rng.u64(1..24);
        let value = match self.rng.u8(..10) {
            0..=2 => near.wrapping_neg(),
            3 => (1 << (bits - 1)) - near,
            4 => (1u64 << pick(self.rng, &[bits / 2, bits / 2 - 1, bits - 2])).wrapping_sub(near),
            5 => self.rng.u64(..) >> self.rng.u32(..32),
            _ => self.rng.u64(..),
        };
        value & u64::MAX >> (64 - bits)
    }

    fn far_start(&mut self) -> u64 {
        let start = pick(self.rng, &sparse::STARTS);
        let is_reached = sparse::bytes_through(self.case.far_element, start) <= self.far_bytes;
        if is_reached && self.case.far_index.wrap(start.into()) == start { start } else { 0 }
    }

    fn fresh(&mut self) -> Launch {
        let mut launch = Launch {
            dimensions: pick(self.rng, &[1, 1, 1, 2, 2, 3]),
            global: [1; 3],
            local: [1; 3],
            has_local: self.sees_groups || self.rng.u8(..3) > 0,
            offset: [0; 3],
            scalars: [(); 2].map(|()| interesting(self.rng) as u32),
            aliased: self.rng.u8(..3) == 0,
            bases: BASE_BITS.map(|bits| self.base(bits)),
            far_start: self.far_start(),
        };
        let (is_uniform, has_offset) = (self.rng.u8(..5) > 0, self.rng.u8(..4) == 0);
        let (mut room, is_square) = (MAX_GROUP, self.rng.u8(..4) == 0);
        for axis in 0..launch.dimensions {
            let local = pick(self.rng, &[1, 2, 3, 4, 5, 7, 8, 8, 12, 16, 16, 17, 24, 32, 33, 64]);
            let local = room.min(if is_square { 16 } else { local });
            room /= local;
            launch.local[axis] = local;
            let most_groups = match axis {
                _ if !self.sees_groups && local <= 8 => 12,
                0 => 4,
                _ => 2,
            };
            let rest = if is_uniform { 0 } else { self.rng.usize(..local) };
            launch.global[axis] = local * self.rng.usize(1..=most_groups) + rest;
            if has_offset {
                launch.offset[axis] = self.offset();
            }
        }
        if self.fits(&launch) { launch } else { self.fresh() }
    }
}
