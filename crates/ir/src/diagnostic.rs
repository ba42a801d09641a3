//! Errors, warnings and remarks about places in the source.

use std::fmt::{self, Write};

use crate::{Loc, Source};

/// What most things here return.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The run fails.
    Error,
    /// The run goes on.
    Warning,
    /// Information that was asked for.
    Remark,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Remark => "remark",
        })
    }
}

/// A message about a place, with notes about others and advice.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    severity: Severity,
    loc: Loc,
    message: String,
    notes: Vec<(Loc, String)>,
    help: Vec<String>,
}

/// How much of a long line is shown on each side of the place.
const CONTEXT: usize = 120;

impl Diagnostic {
    fn new(severity: Severity, loc: Loc, message: String) -> Self {
        Diagnostic(Box::new(Parts { severity, loc, message, notes: Vec::new(), help: Vec::new() }))
    }

    /// An error.
    pub fn error(loc: Loc, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, loc, message.into())
    }

    /// A warning.
    pub fn warning(loc: Loc, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, loc, message.into())
    }

    /// A remark.
    pub fn remark(loc: Loc, message: impl Into<String>) -> Self {
        Self::new(Severity::Remark, loc, message.into())
    }

    /// Adds a note about another place.
    pub fn note(mut self, loc: Loc, message: impl Into<String>) -> Self {
        self.0.notes.push((loc, message.into()));
        self
    }

    /// Adds what the user can do about it.
    pub fn help(mut self, message: impl Into<String>) -> Self {
        self.0.help.push(message.into());
        self
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// The place.
    pub fn loc(&self) -> Loc {
        self.0.loc
    }

    /// The first line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The notes, in order.
    pub fn notes(&self) -> &[(Loc, String)] {
        &self.0.notes
    }

    /// The advice, in order.
    pub fn advice(&self) -> &[String] {
        &self.0.help
    }

    /// `FILE:LINE:COL: error: ..` and the source line, then the same for each note, then the advice.
    pub fn render(&self, source: &Source) -> String {
        let mut text = String::new();
        render_entry(&mut text, source, self.loc(), &self.severity().to_string(), self.message());
        for (loc, note) in self.notes() {
            render_entry(&mut text, source, *loc, "note", note);
        }
        for help in self.advice() {
            let _ = writeln!(text, "help: {help}");
        }
        text
    }
}

fn render_entry(text: &mut String, source: &Source, loc: Loc, label: &str, message: &str) {
    let (line, column) = loc.offset().map_or((0, 0), |offset| source.line_col(offset));
    let _ = writeln!(text, "{}:{line}:{column}: {label}: {message}", source.name());
    if line > 0 {
        let code = source.line_text(line);
        let at = code.floor_char_boundary(column as usize - 1);
        let (start, end) =
            (code.floor_char_boundary(at.saturating_sub(CONTEXT)), code.floor_char_boundary(at + CONTEXT));
        let indent: String = code[start..at].chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let shown = code[start..end].replace(|c: char| c.is_control() && c != '\t', " ");
        let _ = writeln!(text, "{shown}{}\n{indent}^", if end < code.len() { " ..." } else { "" });
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Diagnostic {}

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plausible = candidates.into_iter().filter(|candidate| candidate.len().abs_diff(word.len()) <= 8);
    let (distance, best) =
        plausible.map(|candidate| (strsim::damerau_levenshtein(word, candidate), candidate)).min()?;
    (distance <= (word.len() / 4).max(2)).then_some(best)
}
