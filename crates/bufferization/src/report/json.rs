//! The report as JSON, and as a page that carries that JSON and draws it.
//!
//! Lists are written an item at a time. A tree of the whole would take several times the memory of the passes.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tenbuf_ir::{Attr, Loc};

use super::advice::Advice;
use super::{CopyReport, FunctionReport, Part, Report, printable};
use crate::footprint::{Buffer, EXAMPLE_SIZE, Figures, Moment, Size, spaces};
use crate::sizes::Formula;

const VERSION: u32 = 1;
/// The page has this many bytes of each line of the source. A longer one holds weights.
const LONGEST_LINE: usize = 4000;

const SCRIPTS: [&str; 5] = [
    include_str!("page/figures.js"),
    include_str!("page/text.js"),
    include_str!("page/charts.js"),
    include_str!("page/tables.js"),
    include_str!("page/main.js"),
];

impl Report {
    /// The report for scripts. What is neither static nor given is `null`.
    pub fn to_json(&self) -> String {
        self.write(false) + "\n"
    }

    /// The report as one page that needs nothing else.
    pub fn to_html(&self) -> String {
        // `<` occurs only in strings, and without it nothing in them can end the element.
        let data = self.write(true).replace('<', "\\u003c");
        let (head, style, script) = (include_str!("page/page.html"), include_str!("page/page.css"), SCRIPTS.concat());
        format!(
            "{head}<style>\n{style}</style>\n<script id=\"report\" type=\"application/json\">{data}</script>\n\
             <script>\n\"use strict\";\n{script}</script>\n"
        )
    }

    fn write(&self, is_for_page: bool) -> String {
        let mut out = String::new();
        let mut lines = is_for_page.then(Lines::new);
        let head = json!({
            "version": VERSION,
            "model": self.parts.first().map(|part| part.source.name()),
            "passes": self.passes,
            "sizes": self.sizes,
            "ops_on_tensors": self.parts.iter().map(|part| part.tensor_ops).sum::<usize>(),
        });
        open(&mut out, &head);
        let functions = self.parts.iter().flat_map(|part| part.functions.iter().map(move |function| (part, function)));
        list(&mut out, "functions", functions, |out, (part, report)| {
            let function = &report.footprint;
            let names: Vec<&str> = function.dimensions.iter().map(|dimension| &dimension.name[..]).collect();
            let (figures, texts) = (Figures::of(function, &self.sizes), function.formulas.texts(&names));
            Writer { part, figures, texts, lines: lines.as_mut() }.function(out, report);
        });
        if let Some(lines) = lines {
            out += &format!(",\n\"example_size\":{EXAMPLE_SIZE},\n\"lines\":{}", json!(lines));
        }
        out + "}"
    }
}

/// Starts an object with the fields of `head`.
fn open(out: &mut String, head: &Value) {
    *out += &head.to_string();
    out.pop();
}

/// Adds a field to an open object: a list, with each item on a line.
fn list<T>(out: &mut String, key: &str, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut String, T)) {
    *out += &format!(",\n\"{key}\":[");
    for (index, item) in items.into_iter().enumerate() {
        *out += if index == 0 { "\n" } else { ",\n" };
        write(out, item);
    }
    out.push(']');
}

fn space_name(space: Option<Attr>) -> Option<String> {
    space.map(|space| space.as_int().map_or_else(|| space.to_string(), |number| number.to_string()))
}

/// The text of the lines that are mentioned, by their files and numbers.
type Lines = BTreeMap<String, BTreeMap<u32, String>>;

struct Writer<'a> {
    part: &'a Part,
    figures: Figures<'a>,
    /// The text of each formula.
    texts: Vec<Option<String>>,
    /// Only the page has these, and what else it needs to add up for other sizes.
    lines: Option<&'a mut Lines>,
}

impl Writer<'_> {
    fn function(&mut self, out: &mut String, report: &FunctionReport) {
        let function = self.figures.function;
        let (peak, copied, (need, moment)) = (self.figures.peak(), self.figures.copied(), self.figures.greatest_need());
        let in_space = |space| {
            let peak = self.figures.held_in(space).highest().amount;
            json!({ "name": space_name(space), "peak_bytes": peak.exact(), "known_peak_bytes": peak.known })
        };
        let spaces: Value = spaces(&function.buffers).into_iter().map(in_space).collect();
        let head = json!({
            "name": function.name,
            "peak_bytes": peak.amount.exact(),
            "copied_bytes": copied.exact(),
            "known_peak_bytes": peak.amount.known,
            "known_copied_bytes": copied.known,
            "location": self.location(function.loc),
            "positions": function.length,
            "peak_position": peak.position,
            "public": function.is_public,
            "greatest_need": { "bytes": need.exact(), "at": moment.map(|moment| self.moment(moment)) },
            "spaces": spaces,
            "dimensions": function.dimensions.iter().map(|it| json!({ "name": it.name, "ordinal": it.ordinal })).collect::<Value>(),
            "peak_fixes": report.advice.iter().map(advice).collect::<Value>(),
        });
        open(out, &head);
        for (key, sum) in [("live_bytes", self.figures.held()), ("needed_bytes", self.figures.needed())] {
            let steps: Vec<String> =
                sum.steps().iter().map(|(position, bytes)| format!("[{position},{bytes}]")).collect();
            *out += &format!(",\n\"{key}\":[{}]", steps.join(","));
        }
        list(out, "buffers", &function.buffers, |out, buffer| *out += &self.buffer(buffer).to_string());
        list(out, "copies", &report.copies, |out, copy| *out += &self.copy(copy).to_string());
        if self.lines.is_some() {
            list(out, "moments", &function.moments, |out, moment| *out += &self.moment(moment).to_string());
            list(out, "formulas", &function.formulas.steps, |out, step| *out += &formula(step).to_string());
            *out += &format!(",\n\"copied_in_calls\":{}", json!(function.copied_in_calls.exact()));
        }
        out.push('}');
    }

    fn formula_index(&self, size: Size) -> Option<usize> {
        size.term.map(|term| self.figures.function.formulas.index(term))
    }

    fn moment(&mut self, moment: &Moment) -> Value {
        let Moment { position, op, loc, reads, callee } = *moment;
        json!({ "position": position, "op": op.as_str(), "location": self.location(loc), "reads": reads, "callee": callee })
    }

    fn buffer(&mut self, buffer: &Buffer) -> Value {
        let (amount, offset) = (self.figures.amount(buffer.size), buffer.slot.map(|(_, offset)| offset));
        let held = buffer.held.iter().filter(|held| !held.span.is_empty());
        let writers =
            buffer.writers.iter().map(|&(op, loc)| json!({ "op": op.as_str(), "location": self.location(loc) }));
        let writers: Value = writers.collect();
        let mut value = json!({
            "name": buffer.name,
            "storage": buffer.storage.word(),
            "type": buffer.ty.map(|ty| ty.to_string()),
            "bytes": amount.exact(),
            "instances": buffer.instances,
            "lifetime": [buffer.lifetime.first, buffer.lifetime.last],
            "arena": buffer.slot.map(|(arena, _)| arena),
            "arena_offset": offset.and_then(|offset| self.figures.amount(offset).exact()),
            "location": self.location(buffer.loc),
            "known_bytes": amount.known,
            "expression": self.formula_index(buffer.size).and_then(|index| self.texts[index].as_deref()),
            "memory_space": space_name(buffer.space),
            "held": held.map(|held| json!([held.span.first, held.span.last, held.count])).collect::<Value>(),
            "writers": writers,
            "callee": buffer.callee,
        });
        if self.lines.is_some() {
            value["formula"] = self.formula_index(buffer.size).into();
            value["offset_formula"] = offset.and_then(|offset| self.formula_index(offset)).into();
        }
        value
    }

    fn copy(&mut self, copy: &CopyReport) -> Value {
        let (reason, bytes) = (&copy.found.reason, self.figures.copy_bytes(&copy.cost));
        let labels = reason.labels.iter();
        let labels: Value = labels
            .map(|label| json!({ "role": label.role, "message": label.text, "location": self.location(label.loc) }))
            .collect();
        let fixes = copy.found.fixes.iter().map(|fix| json!({ "kind": fix.kind, "message": fix.text }));
        let mut value = json!({
            "name": reason.subject,
            "type": copy.found.ty.to_string(),
            "bytes": bytes.exact(),
            "trips": copy.cost.trips,
            "total_bytes": bytes.times(copy.cost.trips).exact(),
            "conditional": copy.cost.is_conditional,
            "position": copy.cost.position,
            "cause": reason.kind.word(),
            "message": reason.because,
            "location": self.location(reason.loc),
            "locations": labels,
            "fixes": fixes.collect::<Value>(),
        });
        if self.lines.is_some() {
            value["formula"] = self.formula_index(Size { term: copy.cost.term, ..Size::default() }).into();
            value["root"] = self.location(reason.root);
        }
        value
    }

    fn location(&mut self, loc: Loc) -> Value {
        let part = self.part;
        let Some((line, column)) = part.line_col(loc) else { return Value::Null };
        let file = part.file(loc);
        let mut value = json!({ "file": file, "line": line, "column": column, "origin": part.origin(loc) });
        match &mut self.lines {
            // Bytecode has no lines. Its ops have their names.
            Some(_) if part.source.bytecode().is_some() => {
                value["text"] = part.excerpt(loc).map(|(text, _)| text).into()
            }
            Some(lines) => {
                let text = || whole_line(part, loc, column);
                lines.entry(file.into()).or_default().entry(line).or_insert_with(text);
            }
            None => {}
        }
        value
    }
}

/// The line of `loc`, which is in this `column`.
fn whole_line(part: &Part, loc: Loc, column: u32) -> String {
    let rest = &part.source.text()[(loc.offset().unwrap_or(0) + 1).saturating_sub(column) as usize..];
    let window = &rest[..rest.floor_char_boundary(LONGEST_LINE)];
    let (line, is_whole) =
        window.split_once('\n').map_or((window, window.len() == rest.len()), |(line, _)| (line, true));
    printable(line.trim()) + if is_whole { "" } else { "..." }
}

fn advice(advice: &Advice) -> Value {
    json!({
        "kind": advice.kind,
        "message": advice.text,
        "peak_bytes_before": advice.before,
        "peak_bytes_after": advice.after,
        "example_size": advice.is_example.then_some(EXAMPLE_SIZE),
    })
}

fn formula(step: &Formula) -> Value {
    match step {
        Formula::Number(number) => json!(["number", number]),
        Formula::Input(index) => json!(["input", index]),
        Formula::Apply(operator, operands) => {
            [json!(operator)].into_iter().chain(operands.iter().map(|&it| json!(it))).collect()
        }
        Formula::Unknown => json!(["unknown"]),
    }
}
