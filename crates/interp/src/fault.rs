//! Why a run stopped.

use std::fmt;

use tenbuf_ir::{Diagnostic, Loc};

/// A value, or the fault that ended the run.
pub type Result<T = (), E = Fault> = std::result::Result<T, E>;

/// The classes of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access to a buffer that is freed, or whose scope has ended.
    UseAfterFree,
    /// A second free, or a free of what is not a heap allocation.
    BadFree,
    /// A heap allocation is neither freed nor reachable at the end.
    Leak,
    /// An index or a slice outside its tensor or buffer.
    OutOfBounds,
    /// A write to a constant or read-only buffer.
    WriteToConstant,
    /// An undefined value reached a print, a branch, an index or a result.
    Undefined,
    /// Two iterations of a parallel loop touch one element, and one writes it.
    Race,
    /// Any other broken rule: sizes that disagree, a division by zero, a failed assertion.
    Invalid,
    /// An op or a type has no semantics. It says nothing about the program.
    Unsupported,
    /// The run reached one of its [`Limits`](crate::Limits).
    Limit,
    /// What the program prints could not be written.
    Output,
    /// The program called `exit(0)`. It is no error, but it ends every call at once, as a fault does.
    Exit,
}

/// What went wrong in a run, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// Its class.
    pub kind: FaultKind,
    /// The message at the op, with notes on the allocation and on other ops that have a part in it.
    pub diagnostic: Diagnostic,
}

impl Fault {
    /// A fault that `diagnostic` describes.
    pub fn new(kind: FaultKind, diagnostic: Diagnostic) -> Self {
        Fault { kind, diagnostic }
    }

    /// Adds a note about another place.
    #[must_use]
    pub fn note(self, loc: Loc, message: impl Into<String>) -> Self {
        Fault { diagnostic: self.diagnostic.note(loc, message), ..self }
    }

    /// Adds advice on what to do.
    #[must_use]
    pub fn help(self, message: impl Into<String>) -> Self {
        Fault { diagnostic: self.diagnostic.help(message), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(f)
    }
}

impl std::error::Error for Fault {}
