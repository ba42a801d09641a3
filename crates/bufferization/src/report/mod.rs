//! Where the memory of a module goes: its buffers, its copies and its peak.
//!
//! It joins the [footprint](crate::footprint) of each function with the [causes](crate::explain) of its copies, and with
//! [`advice`]. [`remarks`] prints the copies for a terminal, and [`json`] writes everything for scripts and for the page.

mod advice;
mod json;
mod remarks;

use std::sync::Arc;

use hashbrown::HashMap;
use tenbuf_ir::pass::{Observer, PassContext, Pipeline};
use tenbuf_ir::{Ir, Loc, Result, Source};

use self::advice::Advice;
use crate::analysis::has_tensors;
use crate::explain::Found;
use crate::footprint::{CopyCost, CopySite, Footprint, measure};
use crate::names::origin;

/// What a [`Report`] is to have.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReportOptions {
    /// Values for the dynamic sizes. They fill those of each argument from the left, and repeat if they are too few.
    pub sizes: Vec<u64>,
    /// Whether to try what would lower the peak, which takes up to four more runs.
    pub advises: bool,
}

impl Default for ReportOptions {
    fn default() -> Self {
        ReportOptions { sizes: Vec::new(), advises: true }
    }
}

/// Runs `pipeline` on `ir`, as [`Pipeline::apply_observed`] does, and describes the buffers and copies of the result.
///
/// To test the fixes that it suggests, it also runs variants of the pipeline on copies of the input, unobserved.
pub fn explain(ir: &mut Ir, pipeline: &Pipeline, cx: &mut PassContext, observer: &mut dyn Observer) -> Result<Report> {
    explain_with(ir, pipeline, cx, observer, &ReportOptions::default())
}

/// Like [`explain`], with options.
pub fn explain_with(
    ir: &mut Ir,
    pipeline: &Pipeline,
    cx: &mut PassContext,
    observer: &mut dyn Observer,
    options: &ReportOptions,
) -> Result<Report> {
    let input = ir.clone();
    let copies = crate::explain::copies(ir, &input, pipeline, cx, observer)?;
    let mut functions = FunctionReport::all(ir, copies);
    if options.advises {
        advice::add(&input, pipeline, cx.threads_allowed(), &options.sizes, &mut functions);
    }
    Ok(Report { passes: pipeline.to_string(), sizes: options.sizes.clone(), parts: vec![Part::new(ir, functions)] })
}

/// The buffers and copies of a module, as [`explain`] finds them.
pub struct Report {
    passes: String,
    sizes: Vec<u64>,
    parts: Vec<Part>,
}

/// One module of a report.
struct Part {
    source: Arc<Source>,
    functions: Vec<FunctionReport>,
    /// What the `loc(..)` of each place that is mentioned says, if it has one.
    origins: HashMap<Loc, String>,
    /// How many of its ops are still on tensors.
    tensor_ops: usize,
}

struct FunctionReport {
    footprint: Footprint,
    copies: Vec<CopyReport>,
    advice: Vec<Advice>,
}

struct CopyReport {
    found: Found,
    cost: CopyCost,
}

impl FunctionReport {
    /// Those of `ir`, which has these `copies`.
    fn all(ir: &Ir, copies: Vec<Found>) -> Vec<Self> {
        let sites: Vec<CopySite> = copies.iter().map(|found| CopySite { op: found.op, ty: found.ty }).collect();
        let mut unclaimed: Vec<Option<Found>> = copies.into_iter().map(Some).collect();
        let report = |footprint: Footprint| {
            let copy = |&cost: &CopyCost| CopyReport {
                found: unclaimed[cost.number].take().expect("it is in one function"),
                cost,
            };
            FunctionReport { copies: footprint.copies.iter().map(copy).collect(), footprint, advice: Vec::new() }
        };
        measure(ir, &sites).into_iter().map(report).collect()
    }
}

impl Report {
    /// Adds the functions of `other`, such as those of the next part of a split file.
    pub fn append(&mut self, other: Report) {
        self.parts.extend(other.parts);
    }
}

impl Part {
    fn new(ir: &Ir, functions: Vec<FunctionReport>) -> Self {
        let mut origins = HashMap::new();
        for function in &functions {
            let reasons = function.copies.iter().map(|copy| &copy.found.reason);
            let causes = reasons.flat_map(|reason| reason.labels.iter().map(|label| label.loc).chain([reason.loc]));
            let buffers = function.footprint.buffers.iter().map(|buffer| buffer.loc);
            for loc in function
                .footprint
                .moments
                .iter()
                .map(|moment| moment.loc)
                .chain(buffers)
                .chain(causes)
                .chain([function.footprint.loc])
            {
                if !origins.contains_key(&loc) {
                    origins.extend(origin(ir, loc).map(|text| (loc, text)));
                }
            }
        }
        let tensor_ops = ir.root().walk(ir).filter(|&op| has_tensors(ir, op)).count();
        Part { source: ir.source().clone(), functions, origins, tensor_ops }
    }

    fn origin(&self, loc: Loc) -> Option<&str> {
        self.origins.get(&loc).map(String::as_str)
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
