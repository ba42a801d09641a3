//! The report as JSON, and as a page that carries that JSON and draws it.

use serde_json::{Value, json};
use tenbuf_ir::Loc;

use super::{Buffer, CopyReport, FunctionReport, Part, Report};

const VERSION: u32 = 1;

impl Report {
    /// The report for scripts. What is not static is `null`.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", self.value(false))
    }

    /// The report as one page that needs nothing else.
    pub fn to_html(&self) -> String {
        // `<` occurs only in strings, and without it nothing in them can end the element.
        let data = self.value(true).to_string().replace('<', "\\u003c");
        let (head, style, script) = (include_str!("page.html"), include_str!("page.css"), include_str!("page.js"));
        format!(
            "{head}<style>\n{style}</style>\n<script id=\"report\" type=\"application/json\">{data}</script>\n\
             <script>\n{script}</script>\n"
        )
    }

    fn value(&self, excerpts: bool) -> Value {
        let functions = self
            .parts
            .iter()
            .flat_map(|part| part.functions.iter().map(move |function| Writer { part, excerpts }.function(function)));
        json!({ "version": VERSION, "functions": functions.collect::<Value>() })
    }
}

struct Writer<'a> {
    part: &'a Part,
    /// Whether locations carry their source lines.
    excerpts: bool,
}

impl Writer<'_> {
    fn function(&self, function: &FunctionReport) -> Value {
        let mut value = json!({
            "name": function.name,
            "peak_bytes": function.peak.exact(),
            "copied_bytes": function.copied.exact(),
            "known_peak_bytes": function.peak.known,
            "known_copied_bytes": function.copied.known,
            "location": self.location(function.loc),
            "positions": function.length,
            "peak_position": function.peak_at,
            "live_bytes": function.live,
        });
        value["buffers"] = function.buffers.iter().map(|buffer| self.buffer(buffer)).collect();
        value["copies"] = function.copies.iter().map(|copy| self.copy(copy)).collect();
        value
    }

    fn buffer(&self, buffer: &Buffer) -> Value {
        json!({
            "name": buffer.name,
            "storage": buffer.storage,
            "type": buffer.ty.map(|ty| ty.to_string()),
            "bytes": buffer.bytes,
            "instances": buffer.instances,
            "lifetime": [buffer.lifetime.first, buffer.lifetime.last],
            "arena": buffer.slot.map(|(arena, _)| arena),
            "arena_offset": buffer.slot.map(|(_, offset)| offset),
            "location": self.location(buffer.loc),
        })
    }

    fn copy(&self, copy: &CopyReport) -> Value {
        let reason = &copy.found.reason;
        let labels = reason
            .labels
            .iter()
            .map(|label| json!({ "role": label.role, "message": label.text, "location": self.location(label.loc) }));
        let fixes = copy.found.fixes.iter().map(|fix| json!({ "kind": fix.kind, "message": fix.text }));
        json!({
            "name": reason.subject,
            "type": copy.found.ty.to_string(),
            "bytes": copy.bytes,
            "trips": copy.trips,
            "total_bytes": copy.total().exact(),
            "conditional": copy.is_conditional,
            "position": copy.position,
            "cause": reason.kind.word(),
            "message": reason.because,
            "location": self.location(reason.loc),
            "locations": labels.collect::<Value>(),
            "fixes": fixes.collect::<Value>(),
        })
    }

    fn location(&self, loc: Loc) -> Value {
        let Some((line, column)) = self.part.line_col(loc) else { return Value::Null };
        let mut value =
            json!({ "file": self.part.file(loc), "line": line, "column": column, "origin": self.part.origin(loc) });
        if let Some((text, _)) = self.excerpts.then(|| self.part.excerpt(loc)).flatten() {
            value["text"] = text.trim_start().into();
        }
        value
    }
}
