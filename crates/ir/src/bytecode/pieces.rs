//! Bytecode as it is written: bytes, with holes for the weights, which are never copied into it.

use std::io;

use super::codes::{IS_ALIGNED, PADDING};
use crate::attr::blob::Blob;

/// A module as bytecode. Its weights are read from the input only as they are written.
#[derive(Default)]
pub struct Bytecode {
    bytes: Vec<u8>,
    /// Each blob, after its offset in `bytes`.
    holes: Vec<(usize, Blob)>,
    /// The length of all blobs.
    in_holes: usize,
}

impl Bytecode {
    /// How many bytes it has.
    pub fn size(&self) -> usize {
        self.bytes.len() + self.in_holes
    }

    /// Writes it all to `out`, in pieces of any size; so `out` is best buffered.
    pub fn write_to(&self, out: &mut (impl io::Write + ?Sized)) -> io::Result<()> {
        let mut written = 0;
        for (offset, blob) in &self.holes {
            out.write_all(&self.bytes[written..*offset])?;
            written = *offset;
            blob.chunks(1 << 20).try_for_each(|chunk| out.write_all(&blob.decode(chunk)))?;
        }
        out.write_all(&self.bytes[written..])
    }

    /// All of it in one piece.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut all = Vec::with_capacity(self.size());
        self.write_to(&mut all).expect("a vector takes any bytes");
        all
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub(super) fn blob(&mut self, blob: Blob) {
        self.in_holes += blob.len();
        self.holes.push((self.bytes.len(), blob));
    }

    pub(super) fn number(&mut self, value: u64) {
        let further = (value | 1).ilog2() as usize / 7;
        if further >= 8 {
            self.bytes.push(0);
            return self.bytes(&value.to_le_bytes());
        }
        self.bytes(&((value << 1 | 1) << further).to_le_bytes()[..=further]);
    }

    pub(super) fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    pub(super) fn flagged(&mut self, value: usize, flag: bool) {
        self.number((value as u64) << 1 | u64::from(flag));
    }

    pub(super) fn align(&mut self, alignment: usize) {
        let gap = self.size().wrapping_neg() % alignment;
        self.bytes.resize(self.bytes.len() + gap, PADDING);
    }

    pub(super) fn append(&mut self, other: Bytecode) {
        self.holes.extend(other.holes.into_iter().map(|(offset, blob)| (self.bytes.len() + offset, blob)));
        self.bytes(&other.bytes);
        self.in_holes += other.in_holes;
    }

    /// Appends a section, whose contents are to start at a multiple of `alignment`.
    pub(super) fn section(&mut self, number: u8, alignment: usize, contents: Bytecode) {
        self.bytes(&[if alignment > 1 { number | IS_ALIGNED } else { number }]);
        self.count(contents.size());
        if alignment > 1 {
            self.count(alignment);
            self.align(alignment);
        }
        self.append(contents);
    }
}
