//! Reading numbers, blobs and sections from a part of the input.

use std::fmt::Display;
use std::ops::Range;

use super::codes::{IS_ALIGNED, PADDING};
use crate::{Diagnostic, Loc, Result};

/// A part of the input that is read from its start on. Positions count from the start of the whole.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor<'a> {
    /// The input, up to the end of the part.
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Cursor { bytes, at: 0 }
    }

    #[cold]
    pub fn damaged(&self, problem: impl Display) -> Diagnostic {
        Diagnostic::error(Loc::UNKNOWN, format!("the bytecode is damaged at byte {}: {problem}", self.at))
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    pub fn range(&self) -> Range<usize> {
        self.at..self.bytes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.at == self.bytes.len()
    }

    /// Refuses bytes that are left after `what`.
    pub fn end(&self, what: &str) -> Result<()> {
        if self.is_empty() { Ok(()) } else { Err(self.damaged(format_args!("{what} has bytes left over"))) }
    }

    /// The next `length` bytes.
    pub fn part(&mut self, length: u64) -> Result<Cursor<'a>> {
        if length > self.rest().len() as u64 {
            return Err(self.damaged("it ends too early"));
        }
        let start = self.at;
        self.at += length as usize;
        Ok(Cursor { bytes: &self.bytes[..self.at], at: start })
    }

    /// A length, and as many bytes.
    pub fn blob(&mut self) -> Result<Cursor<'a>> {
        let length = self.number()?;
        self.part(length)
    }

    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.part(1)?.rest()[0])
    }

    /// A number whose first byte has as many trailing zeros as further bytes follow.
    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        let first = self.byte()?;
        let further = first.trailing_zeros();
        let value = self.part(further.into())?.rest().iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        Ok(if first == 0 { value } else { (value << 8 | u64::from(first)) >> (further + 1) })
    }

    pub fn signed(&mut self) -> Result<i64> {
        self.number().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// A number whose lowest bit is a flag.
    pub fn flagged(&mut self) -> Result<(u64, bool)> {
        self.number().map(|both| (both >> 1, both & 1 == 1))
    }

    /// `count`, if that many things of a byte or more can follow.
    pub fn fitting(&self, count: u64) -> Result<usize> {
        let fits = count <= self.rest().len() as u64;
        if fits { Ok(count as usize) } else { Err(self.damaged(format_args!("{count} items cannot follow"))) }
    }

    /// A count, and as many items.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = self.number()?;
        (0..self.fitting(count)?).map(|_| item(self)).collect()
    }

    /// The entry of `table` at `index`. `what` names one.
    pub fn pick<'t, T>(&self, table: &'t [T], index: u64, what: &str) -> Result<&'t T> {
        let found = usize::try_from(index).ok().and_then(|index| table.get(index));
        found.ok_or_else(|| self.damaged(format_args!("there is no {what} number {index}")))
    }

    /// The entry of `table` whose index comes next.
    pub fn entry<'t, T>(&mut self, table: &'t [T], what: &str) -> Result<&'t T> {
        let index = self.number()?;
        self.pick(table, index, what)
    }

    pub fn align(&mut self, alignment: u64) -> Result<()> {
        if !alignment.is_power_of_two() {
            return Err(self.damaged(format_args!("the alignment {alignment} is no power of two")));
        }
        let gap = self.part((self.at as u64).wrapping_neg() % alignment)?;
        if gap.rest().iter().all(|&byte| byte == PADDING) { Ok(()) } else { Err(gap.damaged("expected padding")) }
    }

    /// The number and the contents of a section.
    pub fn section(&mut self) -> Result<(u8, Cursor<'a>)> {
        let (first, length) = (self.byte()?, self.number()?);
        if first & IS_ALIGNED != 0 {
            let alignment = self.number()?;
            self.align(alignment)?;
        }
        Ok((first & !IS_ALIGNED, self.part(length)?))
    }

    /// The contents of a section that must have this number.
    pub fn section_of(&mut self, wanted: u8) -> Result<Cursor<'a>> {
        let (found, contents) = self.section()?;
        if found == wanted { Ok(contents) } else { Err(contents.damaged(format_args!("expected section {wanted}"))) }
    }
}
