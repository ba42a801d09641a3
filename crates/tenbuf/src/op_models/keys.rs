//! One table of an op-model file, and the operands that its keys name.

use tenbuf_ir::{Ir, Op, Type, Use, Uses};

pub(super) const SEGMENTS: &str = "operandSegmentSizes";

/// Which operand: counted from the first, or from the end if it is negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Position(pub i64);

impl Position {
    pub fn of(self, ir: &Ir, op: Op) -> Option<Use> {
        let start = if self.0 < 0 { op.operands(ir).len() as i64 } else { 0 };
        op.slots(ir).get(usize::try_from(start + self.0).ok()?)
    }
}

/// Any number of adjacent operands.
#[derive(Clone, Copy, Debug)]
pub(super) enum Run {
    /// All from this one on.
    From(usize),
    /// This entry of `operandSegmentSizes`.
    Segment(usize),
}

impl Run {
    pub fn of(self, ir: &Ir, op: Op) -> Option<Uses> {
        let count = op.operands(ir).len();
        let range = match self {
            Self::From(first) => first..count,
            Self::Segment(index) => {
                let sizes = segment_sizes(ir, op)?;
                let first = sizes.get(..index)?.iter().sum();
                first..first + sizes.get(index)?
            }
        };
        (range.start <= range.end && range.end <= count).then(|| op.slots(ir).slice(range))
    }
}

pub(super) fn segment_sizes(ir: &Ir, op: Op) -> Option<Vec<usize>> {
    op.property(ir, SEGMENTS)?.as_i32_array()?.iter().map(|&size| usize::try_from(size).ok()).collect()
}

/// When an op runs its region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Runs {
    Once,
    Repeatedly,
    Later,
}

/// The keys of a table. Like the table itself, what they refer to is never freed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Model {
    /// The name of the table: an op's, or `dialect.*`.
    pub name: &'static str,
    /// The file and line of the table.
    pub origin: &'static str,
    /// Whether it is for a whole dialect.
    pub is_default: bool,
    pub destinations: &'static [Position],
    /// The destinations, where they are not listed.
    pub destination_run: Option<Run>,
    pub overwrites: bool,
    pub elementwise: bool,
    pub allocates: bool,
    pub appends_results: bool,
    pub view_of: Option<Position>,
    pub reshapes: bool,
    pub identity_layout: &'static [Position],
    pub all_identity: bool,
    pub is_pure: bool,
    pub loads: Option<Position>,
    pub restrict: bool,
    /// The tensor, and the memref.
    pub stores: Option<[Position; 2]>,
    pub runs: Option<Runs>,
    pub yields: bool,
    pub awaits: bool,
    pub allocator: bool,
    pub freed_by: Option<&'static str>,
    pub frees: Option<Position>,
}

pub(super) fn is_storage(ty: Type) -> bool {
    ty.is_tensor() || ty.is_memref()
}

pub(super) fn has_storage(ir: &Ir, op: Op) -> bool {
    op.operand_types(ir).chain(op.result_types(ir)).any(is_storage)
}

impl Model {
    /// An empty table.
    pub const READS: Model = Model {
        name: "",
        origin: "",
        is_default: false,
        destinations: &[],
        destination_run: None,
        overwrites: false,
        elementwise: false,
        allocates: false,
        appends_results: false,
        view_of: None,
        reshapes: false,
        identity_layout: &[],
        all_identity: false,
        is_pure: false,
        loads: None,
        restrict: false,
        stores: None,
        runs: None,
        yields: false,
        awaits: false,
        allocator: false,
        freed_by: None,
        frees: None,
    };

    fn resolve(positions: &[Position], ir: &Ir, op: Op) -> impl Iterator<Item = Use> {
        positions.iter().filter_map(move |position| position.of(ir, op)).filter(|slot| is_storage(slot.get(ir).ty(ir)))
    }

    pub fn has_destinations(&self) -> bool {
        !self.destinations.is_empty() || self.destination_run.is_some()
    }

    /// The destinations that are given as a run.
    pub fn run(&self, ir: &Ir, op: Op) -> Uses {
        self.destination_run.and_then(|run| run.of(ir, op)).unwrap_or_default()
    }

    pub fn destinations(&self, ir: &Ir, op: Op) -> impl Iterator<Item = Use> {
        Self::resolve(self.destinations, ir, op).chain(self.run(ir, op))
    }

    pub fn is_destination(&self, ir: &Ir, operand: Use) -> bool {
        let op = operand.owner(ir);
        self.run(ir, op).contains(operand) || Self::resolve(self.destinations, ir, op).any(|slot| slot == operand)
    }

    /// The operands that the first results start as, in order.
    pub fn tensor_destinations(&self, ir: &Ir, op: Op) -> impl Iterator<Item = Use> {
        self.destinations(ir, op).filter(|slot| slot.get(ir).ty(ir).is_tensor())
    }

    /// The index of the result that starts as `operand`, a tensor. A run holds only tensors, or only memrefs.
    pub fn tied_index(&self, ir: &Ir, operand: Use) -> Option<usize> {
        let op = operand.owner(ir);
        match self.destination_run {
            Some(_) => self.run(ir, op).index_of(operand),
            None => self.tensor_destinations(ir, op).position(|slot| slot == operand),
        }
    }

    /// The operand that the first result is a view of.
    pub fn viewed(&self, ir: &Ir, op: Op) -> Option<Use> {
        Self::resolve(self.view_of.as_slice(), ir, op).next()
    }

    pub fn needs_identity(&self, ir: &Ir, operand: Use) -> bool {
        let op = operand.owner(ir);
        (self.all_identity && is_storage(operand.get(ir).ty(ir)))
            || (self.reshapes && self.viewed(ir, op) == Some(operand))
            || Self::resolve(self.identity_layout, ir, op).any(|slot| slot == operand)
    }
}
