//! Input text, and places in it.
//!
//! **Cost:** a place is a byte offset. The table of lines is built when a line number is first asked for.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use once_cell::sync::OnceCell;

/// Where something came from: a byte offset in the [`Source`], and the `loc(..)` that it carried, if any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loc {
    pub(crate) offset: u32,
    /// One more than an index into the module's table of `loc(..)` attributes, or zero.
    pub(crate) explicit: u32,
}

impl Loc {
    /// No place.
    pub const UNKNOWN: Loc = Loc { offset: u32::MAX, explicit: 0 };

    /// The place `offset` bytes into the source.
    #[inline]
    pub fn at(offset: u32) -> Loc {
        Loc { offset, explicit: 0 }
    }

    /// As [`Loc::at`]; unknown if the offset is too large.
    #[inline]
    pub(crate) fn of(offset: usize) -> Loc {
        Loc { offset: u32::try_from(offset).unwrap_or(u32::MAX), explicit: 0 }
    }

    /// The byte offset in the source.
    pub fn offset(self) -> Option<u32> {
        (self.offset != u32::MAX).then_some(self.offset)
    }
}

impl Default for Loc {
    fn default() -> Loc {
        Loc::UNKNOWN
    }
}

/// What stands for the text of bytecode, once that has been read.
pub(crate) struct Outline {
    /// A line for each op and block argument, with the name of the op.
    pub(crate) text: String,
    /// For each line: the file, line and column that its location names.
    pub(crate) places: Vec<Option<(&'static str, u32, u32)>>,
}

/// A named input: text, or bytecode.
pub struct Source {
    name: String,
    text: Box<dyn AsRef<str> + Send + Sync + UnwindSafe + RefUnwindSafe>,
    bytecode: Option<Box<dyn AsRef<[u8]> + Send + Sync + UnwindSafe + RefUnwindSafe>>,
    pub(crate) outline: OnceCell<Outline>,
    line_starts: OnceCell<Vec<u32>>,
}

impl Source {
    /// The input `text`, called `name` in diagnostics.
    pub fn new(name: impl Into<String>, text: String) -> Arc<Source> {
        Source::from_text(name, text)
    }

    /// The same for a text that is kept elsewhere, such as in a mapped file.
    #[doc(hidden)]
    pub fn from_text(
        name: impl Into<String>,
        text: impl AsRef<str> + Send + Sync + UnwindSafe + RefUnwindSafe + 'static,
    ) -> Arc<Source> {
        Arc::new(Source {
            name: name.into(),
            text: Box::new(text),
            bytecode: None,
            outline: OnceCell::new(),
            line_starts: OnceCell::new(),
        })
    }

    /// The input `bytes`, which are MLIR bytecode. Its weights are never copied, so it may be a mapped file.
    pub fn from_bytecode(
        name: impl Into<String>,
        bytes: impl AsRef<[u8]> + Send + Sync + UnwindSafe + RefUnwindSafe + 'static,
    ) -> Arc<Source> {
        let (outline, line_starts) = Default::default();
        Arc::new(Source {
            name: name.into(),
            text: Box::new(""),
            bytecode: Some(Box::new(bytes)),
            outline,
            line_starts,
        })
    }

    /// The input, if it is bytecode.
    pub fn bytecode(&self) -> Option<&[u8]> {
        self.bytecode.as_deref().map(AsRef::as_ref)
    }

    /// The name of the file that `offset` is in. For bytecode, that is what the location there says.
    pub fn file_at(&self, offset: u32) -> &str {
        self.place_in_outline(offset).map_or(&self.name, |(file, ..)| file)
    }

    fn place_in_outline(&self, offset: u32) -> Option<(&'static str, u32, u32)> {
        *self.outline.get()?.places.get(self.line_starts().partition_point(|&start| start <= offset) - 1)?
    }

    /// The name for diagnostics.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text. Bytecode has a stand-in, with the name of each op at its offset.
    pub fn text(&self) -> &str {
        self.outline.get().map_or((*self.text).as_ref(), |outline| &outline.text)
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let later = self.text().match_indices('\n').map_while(|(at, _)| u32::try_from(at + 1).ok());
            std::iter::once(0).chain(later).collect()
        })
    }

    /// The line and the column, in bytes, of `offset`. Both count from one. For bytecode they are those that the location
    /// there says, or zero.
    pub fn line_col(&self, offset: u32) -> (u32, u32) {
        if self.bytecode.is_some() {
            return self.place_in_outline(offset).map_or((0, 0), |(_, line, column)| (line, column));
        }
        let starts = self.line_starts();
        let line = starts.partition_point(|&start| start <= offset);
        (line as u32, (offset - starts[line - 1]).saturating_add(1))
    }

    /// The text of line number `line`, without its end; empty if there is no such line.
    pub(crate) fn line_text(&self, line: u32) -> &str {
        if self.bytecode.is_some() {
            return "";
        }
        let start = self.line_starts().get((line as usize).wrapping_sub(1));
        start.and_then(|&start| self.text()[start as usize..].lines().next()).unwrap_or("")
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).field("bytes", &self.text().len()).finish()
    }
}
