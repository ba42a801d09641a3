//! Where the memory of a module goes: its buffers, its copies and its peak.
//!
//! [`memory`] measures each function. [`remarks`] prints the copies for a terminal, and [`json`] writes everything for
//! scripts and for the page that draws it.
//!
//! **Invariant:** a size or a count that is not static is unknown, and so is every sum that it is part of.

mod json;
mod memory;
mod remarks;

use std::sync::Arc;

use hashbrown::HashMap;
use tenbuf_buffers::{Position, Span};
use tenbuf_ir::pass::{Observer, PassContext, Pipeline};
use tenbuf_ir::{Ir, Loc, Result, Source};

use crate::explain::Found;
use crate::names::origin;

/// Runs `pipeline` on `ir`, as [`Pipeline::apply_observed`] does, and describes the buffers and copies of the result.
///
/// To test the fixes that it suggests, it also runs variants of the pipeline on copies of the input, unobserved.
pub fn explain(ir: &mut Ir, pipeline: &Pipeline, cx: &mut PassContext, observer: &mut dyn Observer) -> Result<Report> {
    let copies = crate::explain::copies(ir, pipeline, cx, observer)?;
    Ok(Report::new(ir, copies))
}

/// The buffers and copies of a module, as [`explain`] finds them.
pub struct Report {
    parts: Vec<Part>,
}

/// One module of a report.
struct Part {
    source: Arc<Source>,
    functions: Vec<FunctionReport>,
    /// What the `loc(..)` of each place that is mentioned says.
    origins: HashMap<Loc, Option<String>>,
}

/// A number of bytes, of which some may be unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Amount {
    known: u64,
    has_unknown: bool,
}

#[derive(Default)]
struct FunctionReport {
    /// None for the ops that are in no function.
    name: Option<&'static str>,
    loc: Loc,
    /// How many positions it has.
    length: Position,
    peak: Amount,
    peak_at: Position,
    copied: Amount,
    /// The known bytes that are live from each position on, where that changes.
    live: Vec<(Position, u64)>,
    buffers: Vec<Buffer>,
    copies: Vec<CopyReport>,
}

struct Buffer {
    name: String,
    /// `heap`, `stack`, `global`, `arena`, `slot`, `result` or `call`.
    storage: &'static str,
    ty: Option<tenbuf_ir::Type>,
    bytes: Option<u64>,
    /// How many of it exist at once at the most.
    instances: Option<u64>,
    lifetime: Span,
    /// The index of its arena among the buffers, and its offset there.
    slot: Option<(usize, u64)>,
    loc: Loc,
}

struct CopyReport {
    found: Found,
    bytes: Option<u64>,
    /// How often it runs in one call of its function, if all branches are taken.
    trips: Option<u64>,
    is_conditional: bool,
    position: Position,
}

impl Report {
    fn new(ir: &Ir, copies: Vec<Found>) -> Self {
        let (functions, mut origins) = (memory::measure(ir, copies), HashMap::new());
        for function in &functions {
            let reasons = function.copies.iter().map(|copy| &copy.found.reason);
            let causes = reasons.flat_map(|reason| reason.labels.iter().map(|label| label.loc).chain([reason.loc]));
            for loc in function.buffers.iter().map(|buffer| buffer.loc).chain(causes).chain([function.loc]) {
                origins.entry(loc).or_insert_with(|| origin(ir, loc));
            }
        }
        Report { parts: vec![Part { source: ir.source().clone(), functions, origins }] }
    }

    /// Adds the functions of `other`, such as those of the next part of a split file.
    pub fn append(&mut self, other: Report) {
        self.parts.extend(other.parts);
    }
}

impl Part {
    fn origin(&self, loc: Loc) -> Option<&str> {
        self.origins.get(&loc)?.as_deref()
    }

    fn line_col(&self, loc: Loc) -> Option<(u32, u32)> {
        Some(self.source.line_col(loc.offset()?))
    }

    fn file(&self, loc: Loc) -> &str {
        loc.offset().map_or(self.source.name(), |offset| self.source.file_at(offset))
    }

    /// The part of the line of `loc` that is worth showing, and the byte at which `loc` is in it. For bytecode it is the
    /// name of the op.
    fn excerpt(&self, loc: Loc) -> Option<(String, usize)> {
        /// How many bytes of a long line are shown.
        const BEFORE: usize = 56;
        const WIDTH: usize = 112;
        if self.source.bytecode().is_some() {
            return Some((printable(self.source.text().get(loc.offset()? as usize..)?.lines().next()?), 0));
        }
        let (text, at, column) = (self.source.text(), loc.offset()? as usize, self.line_col(loc)?.1 as usize);
        let (line_start, is_cut) = (at + 1 - column, column > BEFORE + 4);
        let start = if is_cut { text.ceil_char_boundary(at - BEFORE / 2) } else { line_start };
        let window = text.get(start..text.floor_char_boundary(start + WIDTH))?;
        let (line, is_whole) = window.split_once('\n').map_or((window, false), |(line, _)| (line, true));
        let is_whole = is_whole || text[start + line.len()..].chars().next().is_none_or(|next| next == '\n');
        let (head, tail) = line.split_at_checked(at - start)?;
        let head = format!("{}{}", if is_cut { "..." } else { "" }, printable(head));
        Some((format!("{head}{}{}", printable(tail.trim_end()), if is_whole { "" } else { "..." }), head.len()))
    }
}

/// `text` without the characters that a terminal would obey.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl Amount {
    const UNKNOWN: Amount = Amount { known: 0, has_unknown: true };

    fn of(bytes: Option<u64>) -> Self {
        bytes.map_or(Self::UNKNOWN, |known| Amount { known, has_unknown: false })
    }

    fn exact(self) -> Option<u64> {
        (!self.has_unknown).then_some(self.known)
    }

    fn plus(self, other: Amount) -> Self {
        let sum = self.known.checked_add(other.known);
        Amount { known: sum.unwrap_or(u64::MAX), has_unknown: self.has_unknown || other.has_unknown || sum.is_none() }
    }

    /// What is repeated an unknown number of times counts once among the known bytes.
    fn times(self, count: Option<u64>) -> Self {
        match count.map(|count| self.known.checked_mul(count)) {
            _ if self == Self::default() || count == Some(0) => Self::default(),
            Some(Some(known)) => Amount { known, ..self },
            _ => Amount { has_unknown: true, ..self },
        }
    }
}

impl CopyReport {
    fn total(&self) -> Amount {
        Amount::of(self.bytes).times(self.trips)
    }
}
