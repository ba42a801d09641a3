//! What each function of a bufferized module holds when, and what it copies.
//!
//! [`memory`] finds the buffers, and [`figures`] adds them up for the sizes that are given. The report shows the result, and
//! `minimize-peak` and `memory-budget` decide by it.
//!
//! **Invariant:** a size or a count that is neither static nor given is unknown, and so is every sum that it is part of.

mod blocks;
mod dynamic;
mod figures;
mod memory;
mod writers;

use smallvec::SmallVec;
use tenbuf_buffers::{Position, Span};
use tenbuf_ir::{Attr, Ident, Loc, Op, Type};

pub(crate) use self::figures::{Figures, Need, example_peaks, greatest_need};
pub(crate) use self::memory::{measure, spaces};
use crate::sizes::{Formulas, Term};

/// What each dynamic size is in a trial, if none are given. The report's page starts from the same.
pub(crate) const EXAMPLE_SIZE: u64 = 128;

/// An op that copies a buffer of this type.
#[derive(Clone, Copy)]
pub(crate) struct CopySite {
    pub op: Op,
    pub ty: Type,
}

/// A number of bytes, of which some may be unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Amount {
    pub known: u64,
    pub has_unknown: bool,
}

/// Bytes, as far as they are static, and an expression for all of them if they are not.
#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub amount: Amount,
    pub term: Option<Term>,
}

#[derive(Default)]
pub(crate) struct Footprint {
    /// None for the ops that are in no function.
    pub name: Option<&'static str>,
    pub is_public: bool,
    pub loc: Loc,
    /// How many positions it has.
    pub length: Position,
    pub buffers: Vec<Buffer>,
    pub copies: Vec<CopyCost>,
    pub copied_in_calls: Amount,
    /// The ops that touch memory, in order.
    pub moments: Vec<Moment>,
    /// The dynamic sizes of its arguments that some size depends on.
    pub dimensions: Vec<Dimension>,
    /// The terms of its sizes, over those.
    pub formulas: Formulas,
}

pub(crate) struct Moment {
    pub position: Position,
    /// The op of the input that it stands for.
    pub op: Ident,
    pub loc: Loc,
    /// Whether it reads a buffer. One that does not only prepares the next.
    pub reads: bool,
    pub callee: Option<&'static str>,
}

pub(crate) struct Dimension {
    /// As `%input[0]`.
    pub name: String,
    /// How many dynamic sizes its argument has before it.
    pub ordinal: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    Heap,
    Stack,
    Global,
    /// A heap buffer that is cut into slots.
    Arena,
    /// The same from the caller.
    Workspace,
    Slot,
    /// A result of a call.
    Result,
    /// The peak of a callee.
    Call,
    /// What a callee never frees.
    Leak,
    /// Whichever buffer the branches to a block pass to it.
    Passed,
}

pub(crate) struct Buffer {
    pub name: String,
    pub storage: Storage,
    pub ty: Option<Type>,
    pub space: Option<Attr>,
    pub size: Size,
    /// How many of it exist at once at the most.
    pub instances: Option<u64>,
    pub lifetime: Span,
    /// When it counts, and how many times. These may overlap.
    pub held: SmallVec<[Held; 1]>,
    /// The index of its arena among the buffers, and its offset there.
    pub slot: Option<(usize, Size)>,
    pub loc: Loc,
    /// The first ops that write to it.
    pub writers: SmallVec<[(Ident, Loc); 1]>,
    pub callee: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Held {
    pub span: Span,
    pub count: Option<u64>,
}

#[derive(Clone, Copy)]
pub(crate) struct CopyCost {
    /// Its index among the copies that were asked about.
    pub number: usize,
    pub bytes: Option<u64>,
    /// Its bytes, if they are not static.
    pub term: Option<Term>,
    /// How often it runs in one call of its function, if all branches are taken.
    pub trips: Option<u64>,
    pub is_conditional: bool,
    pub position: Position,
}

impl Storage {
    pub fn word(self) -> &'static str {
        match self {
            Storage::Heap => "heap",
            Storage::Stack => "stack",
            Storage::Global => "global",
            Storage::Arena => "arena",
            Storage::Workspace => "workspace",
            Storage::Slot => "slot",
            Storage::Result => "result",
            Storage::Call => "call",
            Storage::Leak => "leak",
            Storage::Passed => "passed",
        }
    }

    pub fn has_slots(self) -> bool {
        matches!(self, Storage::Arena | Storage::Workspace)
    }
}

impl Size {
    pub fn of(bytes: Option<u64>) -> Self {
        Size { amount: Amount::of(bytes), term: None }
    }
}

impl Amount {
    pub const UNKNOWN: Amount = Amount { known: 0, has_unknown: true };

    pub fn of(bytes: Option<u64>) -> Self {
        bytes.map_or(Self::UNKNOWN, |known| Amount { known, has_unknown: false })
    }

    pub fn exact(self) -> Option<u64> {
        (!self.has_unknown).then_some(self.known)
    }

    pub fn plus(self, other: Amount) -> Self {
        let sum = self.known.checked_add(other.known);
        Amount { known: sum.unwrap_or(u64::MAX), has_unknown: self.has_unknown || other.has_unknown || sum.is_none() }
    }

    /// What is repeated an unknown number of times counts once among the known bytes.
    pub fn times(self, count: Option<u64>) -> Self {
        match count.map(|count| self.known.checked_mul(count)) {
            _ if self == Self::default() || count == Some(0) => Self::default(),
            Some(Some(known)) => Amount { known, ..self },
            _ => Amount { has_unknown: true, ..self },
        }
    }
}

impl CopyCost {
    pub fn total(&self) -> Amount {
        Amount::of(self.bytes).times(self.trips)
    }
}
