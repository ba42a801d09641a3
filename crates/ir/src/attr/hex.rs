//! Bytes that are spelled as hex digits in the source, and stay there.

use std::ops::Range;
use std::sync::Arc;

use crate::Source;

/// An even number of hex digits in a source, in either case.
#[derive(Clone, Debug)]
pub(crate) struct HexSlice {
    source: Arc<Source>,
    range: Range<usize>,
}

impl HexSlice {
    /// The text in `range`, if it is whole bytes in hex.
    pub(crate) fn new(source: &Arc<Source>, range: Range<usize>) -> Option<HexSlice> {
        let is_digit = |byte: u8| (byte.wrapping_sub(b'0') < 10) | ((byte | 0x20).wrapping_sub(b'a') < 6);
        // No early exit within a chunk, so that the loop is vectorised.
        let mut chunks = source.text().as_bytes()[range.clone()].chunks(4096);
        let valid = chunks.all(|chunk| chunk.iter().fold(true, |all, &byte| all & is_digit(byte)));
        (valid && range.len().is_multiple_of(2)).then(|| HexSlice { source: source.clone(), range })
    }

    pub(crate) fn digits(&self) -> &str {
        &self.source.text()[self.range.clone()]
    }

    /// The number of bytes that it spells.
    pub(crate) fn len(&self) -> usize {
        self.range.len() / 2
    }

    /// Some of the bytes that it spells.
    pub(crate) fn decode(&self, bytes: Range<usize>) -> Vec<u8> {
        let value = |digit: u8| (digit & 0xF) + 9 * (digit >> 6);
        let (pairs, _) = self.digits().as_bytes()[2 * bytes.start..2 * bytes.end].as_chunks();
        pairs.iter().map(|&[high, low]| value(high) << 4 | value(low)).collect()
    }
}

/// The two upper-case digits of `byte`.
#[inline]
pub(crate) fn digits_of(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 0xF].map(|value| value + if value < 10 { b'0' } else { b'A' - 10 })
}
