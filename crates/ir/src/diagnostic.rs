//! Located messages about the input.

use std::fmt::{self, Write};

use crate::{Loc, Source};

/// A value, or the reason why there is none.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// How much a [`Diagnostic`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The work cannot go on.
    Error,
    /// The work goes on, but may not do what was meant.
    Warning,
    /// Information that was asked for.
    Remark,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Remark => "remark",
        })
    }
}

/// A message about a place in the input, with notes on other places. It is one pointer wide.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Content>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Content {
    severity: Severity,
    loc: Loc,
    message: String,
    notes: Vec<(Loc, String)>,
    advice: Vec<String>,
}

impl Diagnostic {
    #[cold]
    fn new(severity: Severity, loc: Loc, message: String) -> Self {
        Diagnostic(Box::new(Content { severity, loc, message, notes: Vec::new(), advice: Vec::new() }))
    }

    /// An error at `loc`.
    pub fn error(loc: Loc, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, loc, message.into())
    }

    /// A warning at `loc`.
    pub fn warning(loc: Loc, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, loc, message.into())
    }

    /// A remark at `loc`.
    pub fn remark(loc: Loc, message: impl Into<String>) -> Self {
        Self::new(Severity::Remark, loc, message.into())
    }

    /// Adds a note about another place.
    #[must_use]
    pub fn note(mut self, loc: Loc, message: impl Into<String>) -> Self {
        self.0.notes.push((loc, message.into()));
        self
    }

    /// Adds advice on what to do.
    #[must_use]
    pub fn help(mut self, message: impl Into<String>) -> Self {
        self.0.advice.push(message.into());
        self
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// The place that it is about.
    pub fn loc(&self) -> Loc {
        self.0.loc
    }

    /// The main message.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The notes, each with its place.
    pub fn notes(&self) -> &[(Loc, String)] {
        &self.0.notes
    }

    /// The advice that [`Diagnostic::help`] added.
    pub fn advice(&self) -> &[String] {
        &self.0.advice
    }

    /// `FILE:LINE:COL: error: ..`, the source line and a caret; then the notes in the same form, and the advice.
    pub fn render(&self, source: &Source) -> String {
        let mut out = String::new();
        render_one(&mut out, source, self.loc(), &self.severity(), self.message());
        for (loc, message) in self.notes() {
            render_one(&mut out, source, *loc, &"note", message);
        }
        for hint in self.advice() {
            let _ = writeln!(out, "help: {hint}");
        }
        out
    }
}

fn render_one(out: &mut String, source: &Source, loc: Loc, label: &dyn fmt::Display, message: &str) {
    /// How many bytes of a long line are shown on each side of the caret.
    const WINDOW: usize = 120;
    let (line, column) = loc.offset().map_or((0, 0), |offset| source.line_col(offset));
    let file = loc.offset().map_or(source.name(), |offset| source.file_at(offset)).replace(char::is_control, " ");
    let _ = writeln!(out, "{file}:{line}:{column}: {label}: {message}");
    let text = source.line_text(line);
    if text.is_empty() {
        return;
    }
    let caret = text.floor_char_boundary(column as usize - 1);
    let start = text.floor_char_boundary(caret.saturating_sub(WINDOW));
    let end = text.floor_char_boundary(start + 2 * WINDOW);
    let (before, after) = (if start > 0 { "..." } else { "" }, if end < text.len() { "..." } else { "" });
    let shown = text[start..end].replace(char::is_control, " ");
    let indent = before.len() + text[start..caret].chars().count();
    let _ = writeln!(out, "{before}{shown}{after}\n{:indent$}^", "");
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Diagnostic {}

/// The candidate that `word` is most likely a misspelling of, if any is near. Ties go to the first in sorted order.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = (word.len() / 3).clamp(1, 4);
    let near = candidates.into_iter().filter(|it| it.len() <= 256 && it.len().abs_diff(word.len()) <= allowed);
    near.map(|it| (strsim::osa_distance(word, it), it)).min().filter(|best| best.0 <= allowed).map(|best| best.1)
}
