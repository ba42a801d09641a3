//! Input text, and places in it.

use std::ops::Range;
use std::sync::Arc;

use once_cell::sync::OnceCell;

/// Where something comes from: a byte offset in the source, and the `loc(..)` written there, if any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loc {
    offset: u32,
    /// One more than an index into the module's table of locations; 0 for none.
    pub(crate) explicit: u32,
}

impl Loc {
    /// No place.
    pub const UNKNOWN: Loc = Loc { offset: u32::MAX, explicit: 0 };

    /// The place at this byte offset.
    pub fn at(offset: u32) -> Self {
        Loc { offset, explicit: 0 }
    }

    /// The byte offset, if it is known.
    pub fn offset(self) -> Option<u32> {
        (self.offset != u32::MAX).then_some(self.offset)
    }
}

/// A named text.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    line_starts: OnceCell<Vec<usize>>,
}

impl Source {
    /// Wraps `text`. Diagnostics call it `name`.
    pub fn new(name: impl Into<String>, text: String) -> Arc<Source> {
        Arc::new(Source { name: name.into(), text, line_starts: OnceCell::new() })
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts
            .get_or_init(|| std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }

    /// The line and the column in bytes of `offset`, both from 1.
    pub fn line_col(&self, offset: u32) -> (u32, u32) {
        let line = self.line_starts().partition_point(|&start| start <= offset as usize);
        (line as u32, offset - self.line_starts()[line - 1] as u32 + 1)
    }

    /// The text of a line, counted from 1, without its end.
    pub fn line_text(&self, line: u32) -> &str {
        let start = self.line_starts().get((line as usize).wrapping_sub(1)).copied().unwrap_or(self.text.len());
        self.text[start..].lines().next().unwrap_or_default()
    }
}

/// Hexadecimal digits that stay where they are in their source, so that weights are never copied.
#[derive(Clone, Debug)]
pub(crate) struct HexText {
    pub(crate) source: Arc<Source>,
    pub(crate) range: Range<usize>,
}

impl HexText {
    pub(crate) fn digits(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// The bytes at `range`.
    pub(crate) fn decode(&self, range: Range<usize>) -> Vec<u8> {
        let nibble = |digit: u8| (digit & 15) + (digit >> 6) * 9;
        let digits = &self.digits().as_bytes()[2 * range.start..2 * range.end];
        digits.chunks_exact(2).map(|pair| nibble(pair[0]) << 4 | nibble(pair[1])).collect()
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.decode(0..self.range.len() / 2)
    }
}

impl PartialEq for HexText {
    fn eq(&self, other: &Self) -> bool {
        self.digits() == other.digits()
    }
}

impl Eq for HexText {}

impl std::hash::Hash for HexText {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.digits().hash(state);
    }
}
