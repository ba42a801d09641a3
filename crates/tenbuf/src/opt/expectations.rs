//! `--verify-diagnostics`: comparing what was reported with comments such as `// expected-error@+1 {{text}}`.
//!
//! An expectation names a severity, a line and a part of the message. The line is its own, or `@+N`, `@-N`, `@above`,
//! `@below` (the nearest line without an expectation) or `@unknown`. With `-re`, the text may hold `{{regex}}`.
//!
//! **Upstream** also fails on a note that nobody expects. Our notes say more than its notes, so here they may go
//! unmentioned, and a test written for `mlir-opt` still passes.

use std::collections::BTreeMap;
use std::ops::Range;

use regex_lite::{Captures, Regex};
use tenbuf_ir::once_cell::sync::Lazy;
use tenbuf_ir::{Diagnostic, Loc, Source};

/// Whether a diagnostic that no comment expects is a failure.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strictness {
    All,
    OnlyExpected,
}

impl Strictness {
    pub fn parse(mode: &str) -> Result<Self, String> {
        match mode {
            "" | "all" => Ok(Self::All),
            "only-expected" => Ok(Self::OnlyExpected),
            _ => Err(format!("expected 'all' or 'only-expected', not '{mode}'")),
        }
    }
}

struct Expectation<'a> {
    /// Where the comment is.
    loc: Loc,
    severity: &'a str,
    text: &'a str,
    pattern: Option<Regex>,
    met: bool,
}

impl Expectation<'_> {
    fn describes(&self, message: &str) -> bool {
        self.pattern.as_ref().map_or_else(|| message.contains(self.text), |pattern| pattern.is_match(message))
    }
}

/// Expectations by the line that they point at; under `None`, those for a diagnostic without a location.
type Expectations<'a> = BTreeMap<Option<u32>, Vec<Expectation<'a>>>;

/// One error for each difference between the `reported` diagnostics and the comments in `part` of `source`.
pub(super) fn check(
    source: &Source,
    part: Range<usize>,
    reported: &[Diagnostic],
    strictness: Strictness,
) -> Vec<Diagnostic> {
    let mut expectations = match collect(source, part) {
        Ok(expectations) => expectations,
        Err(error) => return vec![error],
    };
    let mut faults = Vec::new();
    let mut observe = |severity: &str, loc: Loc, message: &str| {
        let line = loc.offset().map(|offset| source.line_col(offset).0);
        let mut met = false;
        let mut near_miss = None;
        for expected in expectations.get_mut(&line).into_iter().flatten().filter(|e| e.describes(message)) {
            if expected.severity == severity {
                (expected.met, met) = (true, true);
            } else {
                near_miss = Some(expected.severity);
            }
        }
        if !met && severity != "note" && strictness == Strictness::All {
            let fault = match near_miss {
                Some(wanted) => format!("'{severity}' diagnostic emitted when expecting a '{wanted}'"),
                None => format!("unexpected {severity}: {message}"),
            };
            faults.push(Diagnostic::error(loc, fault));
        }
    };
    for diagnostic in reported {
        observe(&diagnostic.severity().to_string(), diagnostic.loc(), diagnostic.message());
        for (loc, note) in diagnostic.notes() {
            observe("note", *loc, note);
        }
    }
    for missed in expectations.values().flatten().filter(|expected| !expected.met) {
        let fault = format!("expected {} \"{}\" was not produced", missed.severity, missed.text);
        faults.push(Diagnostic::error(missed.loc, fault));
    }
    faults
}

fn collect(source: &Source, part: Range<usize>) -> Result<Expectations<'_>, Diagnostic> {
    static COMMENT: Lazy<Regex> = Lazy::new(|| {
        let syntax =
            r"expected-(error|warning|remark|note)(-re)? *(?:@([+-]\d+|above|below|unknown))? *\{\{(.*)\}\}\s*$";
        Regex::new(syntax).expect("the syntax of expectations is a valid regex")
    });
    let mut expectations = Expectations::new();
    let mut waiting_for_below = Vec::new();
    let mut offset = part.start;
    let first_line = source.line_col(offset as u32).0;
    let mut last_plain_line = first_line;
    for (line, text) in (first_line..).zip(source.text()[part].split_inclusive('\n')) {
        if let Some(comment) = text.find("expected-").and_then(|at| COMMENT.captures_at(text, at)) {
            let expectation = read(&comment, offset)?;
            let target = match comment.get(3).map(|target| target.as_str()) {
                None => Some(line),
                Some("unknown") => None,
                Some("above") => Some(last_plain_line),
                Some("below") => {
                    waiting_for_below.push(expectation);
                    offset += text.len();
                    continue;
                }
                Some(distance) => Some(line.saturating_add_signed(distance.parse().unwrap_or(i32::MAX))),
            };
            expectations.entry(target).or_default().push(expectation);
        } else {
            last_plain_line = line;
            if !waiting_for_below.is_empty() {
                expectations.entry(Some(line)).or_default().append(&mut waiting_for_below);
            }
        }
        offset += text.len();
    }
    // These point at no line, so they can only go unmet.
    expectations.entry(Some(u32::MAX)).or_default().append(&mut waiting_for_below);
    Ok(expectations)
}

/// The expectation in `comment`, which was matched in the line that starts at `offset`.
fn read<'a>(comment: &Captures<'a>, offset: usize) -> Result<Expectation<'a>, Diagnostic> {
    let group = |index| comment.get(index).map_or("", |group| group.as_str());
    let loc = Loc::at((offset + comment.get(0).map_or(0, |whole| whole.start())) as u32);
    let pattern = comment.get(2).map(|_| compile(group(4))).transpose();
    let pattern = pattern.map_err(|cause| Diagnostic::error(loc, cause))?;
    Ok(Expectation { loc, severity: group(1), text: group(4), pattern, met: false })
}

/// A regex that matches `text` literally, except between double braces.
fn compile(mut text: &str) -> Result<Regex, String> {
    let mut pattern = String::new();
    while let Some((literal, rest)) = text.split_once("{{") {
        let (regex, rest) = rest.split_once("}}").ok_or("found start of regex with no end '}}'")?;
        pattern += &format!("{}(?:{regex})", regex_lite::escape(literal));
        text = rest;
    }
    Regex::new(&(pattern + &regex_lite::escape(text))).map_err(|cause| format!("invalid regex: {cause}"))
}
