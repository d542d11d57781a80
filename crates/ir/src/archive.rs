//! A sorted table of named byte strings that is searched in place, without parsing.
//!
//! Layout, in little-endian `u32`s: the count, then the end offset of each name and of its
//! content, then the names and contents in turn.

use std::collections::BTreeMap;

/// A view of bytes made by [`Archive::write`].
#[derive(Clone, Copy, Debug)]
pub struct Archive<'a>(&'a [u8]);

impl<'a> Archive<'a> {
    /// Trusts `bytes`: archives are made when Cruller is built and never come from users.
    pub const fn new(bytes: &'a [u8]) -> Self {
        Archive(bytes)
    }

    pub fn write(entries: &BTreeMap<String, Vec<u8>>) -> Vec<u8> {
        let mut bytes = (entries.len() as u32).to_le_bytes().to_vec();
        let mut body = Vec::new();
        for part in entries.iter().flat_map(|(name, content)| [name.as_bytes(), content]) {
            body.extend_from_slice(part);
            bytes.extend((body.len() as u32).to_le_bytes());
        }
        bytes.extend(body);
        bytes
    }

    pub fn get(&self, name: &str) -> Option<&'a [u8]> {
        let mut low = 0;
        let mut high = self.word(0);
        while low < high {
            let middle = low.midpoint(high);
            match self.part(2 * middle).cmp(name.as_bytes()) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Greater => high = middle,
                std::cmp::Ordering::Equal => return Some(self.part(2 * middle + 1)),
            }
        }
        None
    }

    fn word(&self, index: usize) -> usize {
        u32::from_le_bytes(self.0.as_chunks().0[index]) as usize
    }

    fn part(&self, index: usize) -> &'a [u8] {
        let body = &self.0[4 + 8 * self.word(0)..];
        let start = if index == 0 { 0 } else { self.word(index) };
        &body[start..self.word(index + 1)]
    }
}
