//! What the analysis hands to the rewrite: the copies to make, and why.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use tenbuf_ir::bufferize::Relation;
use tenbuf_ir::{Op, Table, Use, Value};

use super::cause::Cause;

/// A new buffer for an operand that is not in place.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PlannedCopy {
    /// The operand.
    pub operand: Use,
    /// The view that the op makes of it, if that is copied instead.
    pub result: Option<Value>,
    /// Whether the old contents are copied, rather than only their shape.
    pub with_contents: bool,
    /// Why.
    pub cause: Cause,
}

/// A copy of an outer tensor for the regions of `op`, which may run after its buffer has changed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Snapshot {
    pub op: Op,
    /// One of the uses of the tensor in the region. The rewrite may have given it another value by then.
    pub slot: Use,
    pub with_contents: bool,
}

/// The outcome of the analysis of a module. It is valid until the module changes.
#[derive(Debug, Default)]
pub struct Decisions {
    pub(super) copies: Vec<PlannedCopy>,
    /// One more than an index into `copies`, or zero.
    copy_numbers: Table<Use, u32>,
    /// For each value, where its aliasing operands are in `sources`.
    source_ranges: Table<Value, Range<u32>>,
    sources: Vec<(Use, Relation)>,
    /// The operands in parallel regions whose contents do not matter, so that other runs may be writing their buffers.
    pub(crate) unguarded: HashSet<Use>,
    pub(crate) snapshots: HashMap<Op, Vec<Snapshot>>,
    /// The isolated ops, functions after those that they call.
    pub(crate) units: Vec<Op>,
    /// The functions that can reach a call to themselves.
    pub(crate) recursive: HashSet<Op>,
    /// How many operands are in place.
    pub(crate) in_place: u64,
    /// How many steps the decisions drew from their functions' budgets.
    pub(crate) extra_steps: u64,
}

impl Decisions {
    /// The new buffer that `operand` gets; none if it is in place.
    #[inline]
    pub fn copy_for(&self, operand: Use) -> Option<&PlannedCopy> {
        let index = self.copy_numbers[operand].checked_sub(1)?;
        self.copies.get(index as usize)
    }

    /// Every operand that is not in place.
    pub fn copies(&self) -> impl Iterator<Item = &PlannedCopy> {
        let is_pending = |(number, copy): &(u32, &PlannedCopy)| self.copy_numbers[copy.operand] == *number;
        (1..).zip(&self.copies).filter(is_pending).map(|(_, copy)| copy)
    }

    /// The operands whose buffer `value` shares if they are in place, and how.
    pub fn aliasing_operands(&self, value: Value) -> &[(Use, Relation)] {
        let Range { start, end } = self.source_ranges[value];
        &self.sources[start as usize..end as usize]
    }

    pub(super) fn set_aliasing_operands(&mut self, value: Value, operands: impl Iterator<Item = (Use, Relation)>) {
        let start = self.sources.len() as u32;
        self.sources.extend(operands);
        self.source_ranges[value] = start..self.sources.len() as u32;
    }

    /// Puts the copies in an order that does not depend on that of the functions, and indexes them.
    pub(super) fn index_copies(&mut self) {
        self.copies.sort_by_key(|copy| copy.operand);
        for (number, copy) in (1..).zip(&self.copies) {
            self.copy_numbers[copy.operand] = number;
        }
    }

    /// Forgets the copy for `operand`, which is being made.
    pub(crate) fn take_copy(&mut self, operand: Use) -> Option<PlannedCopy> {
        let copy = *self.copy_for(operand)?;
        self.copy_numbers[operand] = 0;
        Some(copy)
    }
}
