//! The value names that are visible at one point of the text: a stack, with a hash index.
//!
//! **Cost:** O(1) to push, find or pop. Names that differ only in a final number, as generated ones do, get
//! neighbouring buckets, so a large function is read with few cache misses.

use std::hash::BuildHasher;

use super::Operand;
use crate::Value;
use crate::intern::HASHER;

/// `count` values under one name: `first`, and the results of its op that follow it.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub(super) first: Value,
    pub(super) count: u32,
}

struct Entry {
    binding: Binding,
    /// Where the name is in the text, after its `%`.
    start: u32,
    length: u32,
    hash: u32,
    /// One more than the index of the previous entry in its bucket.
    previous: u32,
}

pub(super) struct Bindings<'a> {
    text: &'a str,
    entries: Vec<Entry>,
    /// One more than the index of the last entry in each bucket. Their number is a power of two.
    buckets: Vec<u32>,
}

impl<'a> Bindings<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Bindings { text, entries: Vec::new(), buckets: vec![0; 256] }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(super) fn get(&self, name: Operand) -> Option<Binding> {
        let name = name.bytes(self.text);
        self.find(name, hash(name))
    }

    /// Binds `name`, unless it is bound already; that binding is then returned.
    pub(super) fn push(&mut self, name: Operand, binding: Binding) -> Option<Binding> {
        let hash = hash(name.bytes(self.text));
        if let Some(earlier) = self.find(name.bytes(self.text), hash) {
            return Some(earlier);
        }
        self.entries.push(Entry { binding, start: name.offset + 1, length: name.length, hash, previous: 0 });
        if self.entries.len() > self.buckets.len() {
            self.buckets = vec![0; 4 * self.buckets.len()];
            (0..self.entries.len() - 1).for_each(|index| self.link(index));
        }
        self.link(self.entries.len() - 1);
        None
    }

    /// Forgets all but the first `count` names.
    pub(super) fn truncate(&mut self, count: usize) {
        let mask = self.buckets.len() - 1;
        for entry in self.entries.drain(count..).rev() {
            self.buckets[entry.hash as usize & mask] = entry.previous;
        }
    }

    fn link(&mut self, index: usize) {
        let (entry, mask) = (&mut self.entries[index], self.buckets.len() - 1);
        entry.previous = std::mem::replace(&mut self.buckets[entry.hash as usize & mask], index as u32 + 1);
    }

    #[inline]
    fn find(&self, name: &[u8], hash: u32) -> Option<Binding> {
        let mut link = self.buckets[hash as usize & (self.buckets.len() - 1)];
        loop {
            let entry = &self.entries[(link as usize).checked_sub(1)?];
            if entry.hash == hash
                && self.text.as_bytes()[entry.start as usize..][..entry.length as usize].iter().eq(name)
            {
                return Some(entry.binding);
            }
            link = entry.previous;
        }
    }
}

/// The hash of all but the last two digits of `name`, plus those.
#[inline]
fn hash(name: &[u8]) -> u32 {
    let (stem, number) = match *name {
        [ref stem @ .., tens @ b'0'..=b'9', units @ b'0'..=b'9'] => (stem, 10 * (tens - b'0') + (units - b'0')),
        _ => (name, 100),
    };
    (HASHER.hash_one(stem) as u32).wrapping_add(number.into())
}
