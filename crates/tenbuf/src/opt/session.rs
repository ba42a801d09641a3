//! One run of the tool: read, then parse, verify, transform and print each part of the input, then write.

use std::io::{Read, Write};
use std::ops::Range;
use std::sync::Arc;

use tenbuf_ir::pass::PassContext;
use tenbuf_ir::text::Text;
use tenbuf_ir::{Ir, Result, Source};

use super::flags::Command;
use super::monitor::Monitor;
use super::{expectations, files, report};

pub(super) struct Session<'a> {
    command: &'a Command,
    monitor: Monitor<'a>,
    cx: PassContext,
    /// Where the module lives, so that the caller decides whether freeing the last one is worth the time.
    module: &'a mut Option<Ir>,
}

impl<'a> Session<'a> {
    pub fn new(command: &'a Command, stderr: &'a mut dyn Write, module: &'a mut Option<Ir>) -> Self {
        let mut cx = PassContext::new();
        cx.allow_threads(!command.single_threaded);
        Self { command, monitor: Monitor::new(command, stderr), cx, module }
    }

    /// Whether all went well. Faults in the IR have been reported already; those of the files are returned.
    pub fn run(mut self, tool: &str, stdin: &mut dyn Read, stdout: &mut dyn Write) -> Result<bool, String> {
        let command = self.command;
        if command.dump_pipeline {
            report(self.monitor.stderr, format_args!("builtin.module({})\n", command.pipeline));
        }
        let source = self.monitor.time("Input", || files::read_input(tool, command.input.as_deref(), stdin))?;
        let mut succeeded = true;
        let mut outputs = Vec::new();
        for part in parts(source.text(), command.split_marker.as_deref()) {
            let outcome = self.process(&source, part.clone());
            let mut diagnostics = self.cx.take_diagnostics();
            let output = outcome.map_err(|error| diagnostics.push(error)).ok();
            if let Some(strictness) = command.verify_diagnostics {
                diagnostics = expectations::check(&source, part, &diagnostics, strictness);
                succeeded &= diagnostics.is_empty();
            } else {
                succeeded &= output.is_some();
            }
            diagnostics.iter().for_each(|diagnostic| report(self.monitor.stderr, diagnostic.render(&source)));
            outputs.push(output);
        }
        // A stream shows the parts that succeeded; a file is complete or untouched.
        if succeeded || command.output.is_none() {
            let write = |out: &mut dyn Write| write_parts(out, &outputs, command.output_marker());
            self.monitor.time("Output", || files::write_output(command.output.as_deref(), stdout, write))?;
        }
        self.monitor.finish(&self.cx);
        Ok(succeeded)
    }

    fn process(&mut self, source: &Arc<Source>, part: Range<usize>) -> Result<Text> {
        let Self { command, monitor, cx, module } = self;
        let ir = module.insert(monitor.time("Parser", || Ir::parse_range(source, part, &command.parse))?);
        monitor.verify(ir)?;
        command.pipeline.apply_observed(ir, cx, monitor)?;
        if command.verify_each.is_none() && !command.pipeline.is_empty() {
            let advice = "the input was valid; --verify-each names the pass that broke it";
            monitor.verify(ir).map_err(|error| error.help(advice))?;
        }
        Ok(monitor.time("Printer", || ir.print(&command.print)))
    }
}

/// The stretches of `text` between markers. A longer rule of dashes is a decoration, not a marker.
fn parts(text: &str, marker: Option<&str>) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (at, marker) in marker.into_iter().flat_map(|marker| text.match_indices(marker)) {
        if !text[at + marker.len()..].starts_with('-') {
            parts.push(start..at);
            start = at + marker.len();
        }
    }
    parts.push(start..text.len());
    parts
}

fn write_parts(mut out: &mut dyn Write, outputs: &[Option<Text>], marker: &str) -> std::io::Result<()> {
    for (index, output) in outputs.iter().enumerate() {
        if index > 0 {
            writeln!(out, "{marker}")?;
        }
        if let Some(text) = output {
            text.write_to(&mut out)?;
            writeln!(out)?;
        }
    }
    Ok(())
}
