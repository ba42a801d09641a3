//! How control and values move between blocks, and in and out of regions.

use smallvec::SmallVec;

use crate::{Ir, Mixed, Op, Region, Uses, Value};

/// One way for control to enter, leave or go round an op with regions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Edge {
    /// The op itself, or a terminator directly inside it.
    pub from: Op,
    /// The operands of `from` that are passed on.
    pub operands: Uses,
    /// The region that is entered; none for leaving the op.
    pub to: Option<Region>,
    /// The entry block arguments, or results, that receive `operands`, one for one.
    pub inputs: SmallVec<[Value; 4]>,
}

impl Edge {
    /// An edge.
    #[inline]
    pub fn new(from: Op, operands: Uses, to: Option<Region>, inputs: &[Value]) -> Self {
        Edge { from, operands, to, inputs: SmallVec::from_slice(inputs) }
    }
}

/// A value that runs from `first`, by a positive `step`, for as long as it is less than `end`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Counter {
    /// The argument of the loop's body.
    pub value: Value,
    /// Its first value.
    pub first: Mixed,
    /// What it stays below.
    pub end: Mixed,
    /// What it grows by.
    pub step: Mixed,
}

impl Counter {
    /// A counter.
    pub fn new(value: Value, [first, end, step]: [Mixed; 3]) -> Self {
        Counter { value, first, end, step }
    }
}

/// An op that runs its regions and passes values through them, such as a loop or a conditional.
///
/// The operands and inputs of an edge are the last of their op or block, so that a pass can add to them.
pub trait RegionFlow: Sync {
    /// Every edge.
    fn edges(&self, ir: &Ir, op: Op) -> Vec<Edge>;

    /// Whether the regions may run more than once each time that the op does.
    fn is_loop(&self, _ir: &Ir, _op: Op) -> bool {
        false
    }

    /// Whether several runs of the regions may overlap in time.
    fn is_parallel(&self, _ir: &Ir, _op: Op) -> bool {
        false
    }

    /// Whether at most one of the regions runs each time that the op does.
    fn is_choice(&self, _ir: &Ir, _op: Op) -> bool {
        false
    }

    /// How often a loop's body runs, if that is known.
    fn trip_count(&self, _ir: &Ir, _op: Op) -> Option<u64> {
        None
    }

    /// The counter of a sequential loop, and the constant by which it grows on each trip.
    fn counter(&self, _ir: &Ir, _op: Op) -> Option<(Value, i64)> {
        None
    }

    /// The counters of a loop that runs once for each combination of their values, if it is such a loop.
    fn counters(&self, _ir: &Ir, _op: Op) -> Option<Vec<Counter>> {
        None
    }

    /// Appends operands to those that `op` passes into its regions.
    fn append_operands(&self, ir: &mut Ir, op: Op, values: &[Value]) {
        let operands = [op.operands(ir), values].concat();
        ir.set_operands(op, &operands);
    }
}

crate::interface!(RegionFlow);

/// A terminator that branches to other blocks of its region.
pub trait Branch: Sync {
    /// For each successor, the operands that become its arguments.
    fn successor_operands(&self, ir: &Ir, op: Op) -> Vec<Uses>;

    /// Replaces the operands of all successors.
    fn set_successor_operands(&self, ir: &mut Ir, op: Op, operands: &[Vec<Value>]);
}

crate::interface!(Branch);
