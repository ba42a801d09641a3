//! The vocabulary in which models describe their ops.

use smallvec::SmallVec;

use crate::interfaces::Window;
use crate::{Use, Value};

/// What an op does with the buffer of a tensor operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Access {
    /// Nothing: it takes the shape, or makes an alias.
    #[default]
    None,
    /// It reads.
    Read,
    /// It writes, and nothing of the old contents is read or survives in a result.
    Write,
    /// It writes, and the old contents matter. A write to a part is of this kind.
    ReadWrite,
}

impl Access {
    /// The access that reads and writes as given.
    pub fn new(reads: bool, writes: bool) -> Self {
        match (reads, writes) {
            (false, false) => Self::None,
            (true, false) => Self::Read,
            (false, true) => Self::Write,
            (true, true) => Self::ReadWrite,
        }
    }

    /// Whether the old contents matter.
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::ReadWrite)
    }

    /// Whether the buffer changes.
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::ReadWrite)
    }
}

/// How the buffer of an alias lies in the buffer of its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Relation {
    /// It is all of it, at the same coordinates.
    Equivalent,
    /// It is all of it, in the same row-major order, in another shape.
    Reshaped,
    /// It may be any part. A slice says which through [`Bufferizable::subset`](super::Bufferizable::subset).
    Unknown,
}

/// A value that shares the buffer of an operand if that operand is in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alias {
    /// A result of the op or of its parent, or an argument of a successor.
    pub value: Value,
    /// How the two buffers relate.
    pub relation: Relation,
    /// Whether it always does, rather than on some runs.
    pub definite: bool,
}

/// The aliases of one operand.
#[derive(Clone, Debug, Default)]
pub struct Aliases(SmallVec<[Alias; 2]>);

impl Aliases {
    /// No value shares the operand's buffer.
    pub fn none() -> Self {
        Self::default()
    }

    /// `value` is the operand's buffer.
    pub fn equivalent(value: Value) -> Self {
        Self::none().and(value, Relation::Equivalent, true)
    }

    /// `value` is the operand's buffer in another shape.
    pub fn reshaped(value: Value) -> Self {
        Self::none().and(value, Relation::Reshaped, true)
    }

    /// `value` is a part of the operand's buffer.
    pub fn part(value: Value) -> Self {
        Self::none().and(value, Relation::Unknown, true)
    }

    /// `value` is the buffer of this operand or of another that says the same, as in a select.
    pub fn one_of(value: Value) -> Self {
        Self::none().and(value, Relation::Equivalent, false)
    }

    /// Each of `values` may overlap the operand's buffer in any way.
    pub fn unknown(values: impl IntoIterator<Item = Value>) -> Self {
        values.into_iter().fold(Self::none(), |aliases, value| aliases.and(value, Relation::Unknown, false))
    }

    /// These and one more.
    pub fn and(mut self, value: Value, relation: Relation, definite: bool) -> Self {
        self.0.push(Alias { value, relation, definite });
        self
    }
}

impl std::ops::Deref for Aliases {
    type Target = [Alias];

    fn deref(&self) -> &[Alias] {
        &self.0
    }
}

/// How strongly an operand wants its own buffer rather than a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum InPlace {
    /// A copy would change the meaning. If one is unavoidable, the program is refused.
    Required,
    /// It is decided before the ordinary operands, as yields are, and copied only if nothing else helps.
    First,
    /// It is decided in its turn.
    IfPossible,
}

/// What is copied when an operand cannot be in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resolution {
    /// The result, if the op only makes one view; otherwise the operand.
    Smallest,
    /// The operand.
    Operand,
    /// Nothing, even under `copy-before-write`. The operand is in place, or the program is refused.
    Never,
}

/// The rectangular part of one tensor operand that an op is confined to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Subset {
    /// The operand that the window lies in.
    pub whole: Use,
    /// The window.
    pub window: Window,
    /// What the op does with it.
    pub part: Part,
    /// Whether the window is known to be all of the operand.
    pub is_whole: bool,
}

/// What an op does with its [`Subset`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// This result is a view of the window.
    Extracted(Value),
    /// All of the window is overwritten with this tensor operand.
    Inserted(Use),
    /// Some elements are read or written, all within the window.
    Elements,
}

impl Subset {
    /// A subset.
    pub fn new(whole: Use, window: Window, part: Part) -> Self {
        Subset { whole, window, part, is_whole: false }
    }
}
