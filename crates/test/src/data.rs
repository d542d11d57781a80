//! Arrays of values: their layout in memory, and how their bytes are made.

use crate::element::{Class, Element};

/// `count` scalars or vectors of `width` components.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub element: Element,
    pub width: usize,
    pub count: usize,
}

impl Layout {
    /// A 3-vector takes the room of four components.
    fn slots(self) -> usize {
        self.width.next_power_of_two()
    }

    pub fn bytes(self) -> usize {
        self.count.saturating_mul(self.slots() * self.element.bytes)
    }

    pub fn components(self) -> usize {
        self.count * self.width
    }

    fn offsets(self) -> impl Iterator<Item = usize> {
        let offset = move |i| (i / self.width * self.slots() + i % self.width) * self.element.bytes;
        (0..self.components()).map(offset)
    }

    pub fn pack(self, values: impl Iterator<Item = u64>) -> Vec<u8> {
        let mut bytes = vec![0; self.bytes()];
        let size = self.element.bytes;
        for (offset, bits) in self.offsets().zip(values) {
            bytes[offset..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        bytes
    }

    pub fn unpack(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        self.offsets().map(move |offset| self.element.read(&bytes[offset..]))
    }
}

/// Where an input's values come from.
#[derive(Clone, Debug)]
pub enum Source {
    /// These, repeated as needed.
    List(Vec<u64>),
    /// Evenly spread between these bounds, which are included.
    Random(u64, u64),
}

impl Source {
    pub fn bytes(&self, layout: Layout, random: &mut fastrand::Rng) -> Vec<u8> {
        match *self {
            Source::List(ref values) => layout.pack(values.iter().copied().cycle()),
            Source::Random(low, high) => {
                layout.pack(std::iter::repeat_with(|| draw(layout.element, low, high, random)))
            }
        }
    }
}

fn draw(element: Element, low: u64, high: u64, random: &mut fastrand::Rng) -> u64 {
    if element.class != Class::Real {
        return element.wrap(random.i128(element.integer(low)..=element.integer(high)));
    }
    let low = element.real(low);
    let high = element.real(high);
    let share = random.f64();
    // The distance between the bounds might overflow, so each is weighted by itself.
    element.round((low * (1.0 - share) + high * share).clamp(low, high))
}

/// A value that is as far as can be from `expected`, to stand in an output until it is written.
pub fn poison(element: Element, expected: u64) -> u64 {
    match element.class {
        Class::Real if element.real(expected).is_nan() => element.round(-12345.0),
        Class::Real => element.wrap(-0x5b),
        _ => {
            let (least, greatest) = element.range();
            let is_high = element.integer(expected) > (least + greatest) / 2;
            element.wrap(if is_high { least + 5 } else { greatest - 5 })
        }
    }
}
