//! Bytes that stay in the input: as hex digits in text, or as they are in bytecode.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::Source;

/// How many bytes are converted at a time.
pub(crate) const CHUNK: usize = 2048;

/// A part of a source. In text it is an even number of hex digits, in either case.
#[derive(Clone, Debug)]
pub(crate) struct Blob {
    source: Arc<Source>,
    range: Range<usize>,
}

impl Blob {
    /// The text in `range`, if it is whole bytes in hex.
    pub(crate) fn new(source: &Arc<Source>, range: Range<usize>) -> Option<Blob> {
        let is_digit = |byte: u8| (byte.wrapping_sub(b'0') < 10) | ((byte | 0x20).wrapping_sub(b'a') < 6);
        // No early exit within a chunk, so that the loop is vectorised.
        let mut chunks = source.text().as_bytes()[range.clone()].chunks(4096);
        let valid = chunks.all(|chunk| chunk.iter().fold(true, |all, &byte| all & is_digit(byte)));
        (valid && range.len().is_multiple_of(2)).then(|| Blob { source: source.clone(), range })
    }

    /// These bytes of a source that is bytecode.
    pub(crate) fn raw(source: &Arc<Source>, range: Range<usize>) -> Blob {
        Blob { source: source.clone(), range }
    }

    /// How many bytes of the source stand for one of the blob.
    fn width(&self) -> usize {
        if self.source.bytecode().is_some() { 1 } else { 2 }
    }

    /// The number of bytes that it stands for.
    pub(crate) fn len(&self) -> usize {
        self.range.len() / self.width()
    }

    /// All but its first `count` bytes.
    pub(crate) fn skip(&self, count: usize) -> Blob {
        Blob { source: self.source.clone(), range: self.range.start + count * self.width()..self.range.end }
    }

    fn spelling(&self, bytes: Range<usize>) -> &[u8] {
        let all = self.source.bytecode().unwrap_or(self.source.text().as_bytes());
        &all[self.range.clone()][bytes.start * self.width()..bytes.end * self.width()]
    }

    /// Some of its bytes.
    pub(crate) fn decode(&self, bytes: Range<usize>) -> Cow<'_, [u8]> {
        let spelling = self.spelling(bytes);
        if self.width() == 1 {
            return Cow::Borrowed(spelling);
        }
        let value = |digit: u8| (digit & 0xF) + 9 * (digit >> 6);
        spelling.as_chunks().0.iter().map(|&[high, low]| value(high) << 4 | value(low)).collect()
    }

    /// Some of its bytes as hex digits, in either case.
    pub(crate) fn digits(&self, bytes: Range<usize>) -> Cow<'_, [u8]> {
        let spelling = self.spelling(bytes);
        if self.width() == 2 {
            return Cow::Borrowed(spelling);
        }
        Cow::Owned(spelling.iter().map(|&byte| digits_of(byte)).collect::<Vec<_>>().into_flattened())
    }

    /// Its bytes in ranges of `size`.
    pub(crate) fn chunks(&self, size: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let length = self.len();
        (0..length).step_by(size).map(move |start| start..length.min(start + size))
    }

    /// Whether `other` starts with all its bytes.
    pub(crate) fn is_prefix_of(&self, other: &Blob) -> bool {
        self.len() <= other.len() && self.chunks(CHUNK).all(|range| self.decode(range.clone()) == other.decode(range))
    }
}

/// The two upper-case digits of `byte`.
#[inline]
pub(crate) fn digits_of(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 0xF].map(|value| value + if value < 10 { b'0' } else { b'A' - 10 })
}
