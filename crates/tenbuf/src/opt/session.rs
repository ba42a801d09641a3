//! One run of the tool: read, then parse, verify, transform and print each part of the input, then write.

use std::io::{Read, Write};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use tenbuf_bufferization::{Report, ReportOptions, c_header, explain_with};
use tenbuf_ir::bytecode::Bytecode;
use tenbuf_ir::pass::PassContext;
use tenbuf_ir::text::Text;
use tenbuf_ir::{Ir, ParseOptions, Result, Source};

use super::files::MappedText;
use super::flags::{Command, report_format};
use super::monitor::Monitor;
use super::output::Draft;
use super::terminal::Terminal;
use super::{expectations, files, report};
use crate::OpModels;

/// Parsing, verifying twice, and printing.
const OTHER_STEPS: usize = 4;
/// From this many ops on, the output is verified while it is printed.
const WORTH_A_THREAD: usize = 2000;

/// What becomes of one part of the input.
enum Output {
    Text(Text),
    Bytecode(Bytecode),
}

pub(super) struct Session<'a> {
    command: &'a Command,
    monitor: Monitor<'a>,
    cx: PassContext,
    /// The buffers and copies of the parts so far, if they are wanted.
    memory: Option<Report>,
    /// The text for `--emit-c-header`.
    header: Option<String>,
    /// The input, if it is such a file.
    mapped: Option<MappedText>,
    /// Where the module lives, so that the caller decides whether freeing the last one is worth the time.
    module: &'a mut Option<Ir>,
}

impl<'a> Session<'a> {
    pub fn new(command: &'a Command, stderr: Terminal<'a>, module: &'a mut Option<Ir>) -> Self {
        let mut cx = PassContext::new();
        cx.allow_threads(!command.single_threaded);
        Self { command, monitor: Monitor::new(command, stderr), cx, memory: None, header: None, mapped: None, module }
    }

    /// Whether all went well. Faults in the IR have been reported already; those of the files are returned.
    pub fn run(mut self, stdin: &mut dyn Read, stdout: &mut dyn Write) -> Result<bool, String> {
        let command = self.command;
        if command.dump_pipeline {
            report(&mut self.monitor.stderr, format_args!("builtin.module({})\n", command.pipeline));
        }
        let mut options = command.parse.clone();
        let mut models = OpModels::default();
        for path in &command.op_models {
            let file = files::read_input(Some(path), stdin, None).map_err(|cause| format!("--op-models: {cause}"))?;
            if file.bytecode().is_some() {
                return Err(format!("--op-models: '{}' is bytecode, not TOML", file.name()));
            }
            models = match models.and_toml(file.name(), file.text()) {
                Ok(models) => models,
                Err(error) => {
                    error.diagnostic().into_iter().for_each(|it| self.monitor.stderr.diagnose(it, &file, None));
                    return Ok(false);
                }
            };
            options.catalog = Some(Arc::new(models.clone()));
        }
        let (input, overwritten) = (command.input.as_deref(), command.output.as_deref());
        let source = self.monitor.time("Input", || {
            self.mapped = input.and_then(|path| MappedText::open(path, overwritten));
            match input.zip(self.mapped.clone()) {
                Some((path, text)) => Ok(Source::from_text(path.display().to_string(), text)),
                None => files::read_input(input, stdin, overwritten),
            }
        })?;
        let mut succeeded = true;
        let mut outputs = Vec::new();
        let parts = parts(source.text(), command.split_marker.as_deref());
        self.monitor.stderr.show_progress(parts.len() * (command.pipeline.pass_count() + OTHER_STEPS));
        for part in parts {
            let outcome = self.process(&source, part.clone(), &options);
            let mut diagnostics = self.cx.take_diagnostics();
            let output = outcome.map_err(|error| diagnostics.push(error)).ok();
            if let Some(strictness) = command.verify_diagnostics {
                diagnostics = expectations::check(&source, part, &diagnostics, strictness);
                succeeded &= diagnostics.is_empty();
            } else {
                succeeded &= output.is_some();
            }
            diagnostics.iter().for_each(|it| self.monitor.stderr.diagnose(it, &source, self.module.as_ref()));
            self.monitor.report_failure();
            outputs.push(output);
        }
        self.monitor.stderr.end_progress();
        if let Some(memory) = self.memory.as_ref().filter(|_| command.explain_copies) {
            let remarks = memory.remarks(self.monitor.stderr.colour);
            report(&mut self.monitor.stderr, remarks);
        }
        // Each file is written beside its place first, so that a failure of one leaves all as they were.
        let mut drafts = Vec::new();
        for (path, memory) in
            command.reports.iter().filter(|_| succeeded).filter_map(|it| Some((it, self.memory.as_ref()?)))
        {
            let text = report_format(path)?(memory);
            drafts.push(Draft::new(Some(path), stdout, |out| out.write_all(text.as_bytes()))?);
        }
        if let Some(text) = self.header.as_ref().filter(|_| succeeded) {
            drafts.push(Draft::new(command.header.as_deref(), stdout, |out| out.write_all(text.as_bytes()))?);
        }
        // A stream shows the parts that succeeded; a file is complete or untouched.
        if succeeded || command.output.is_none() {
            let write = |out: &mut dyn Write| write_parts(out, &outputs, command.output_marker());
            drafts.push(self.monitor.time("Output", || Draft::new(command.output.as_deref(), stdout, write))?);
        }
        drafts.into_iter().rev().try_for_each(Draft::publish)?;
        self.monitor.finish(&self.cx);
        Ok(succeeded)
    }

    fn process(&mut self, source: &Arc<Source>, part: Range<usize>, options: &ParseOptions) -> Result<Output> {
        let Self { command, monitor, cx, memory, header, mapped, module } = self;
        module.take();
        let ir = module.insert(monitor.time("Parser", || Ir::parse_range(source, part, options))?);
        mapped.iter().for_each(MappedText::release);
        monitor.verify(ir)?;
        #[cfg(feature = "prove")]
        let input = command.prove.map(|is_strict| (ir.clone(), is_strict));
        if command.explain_copies || !command.reports.is_empty() {
            let mut wanted = ReportOptions::default();
            wanted.sizes = command.report_sizes.clone();
            wanted.advises = !command.reports.is_empty();
            let found = explain_with(ir, &command.pipeline, cx, monitor, &wanted)?;
            match memory {
                Some(earlier) => earlier.append(found),
                None => *memory = Some(found),
            }
        } else {
            command.pipeline.apply_observed(ir, cx, monitor)?;
        }
        #[cfg(feature = "prove")]
        if let Some((input, is_strict)) = input {
            monitor.verify(ir)?;
            let warnings = monitor.time("Proof", || crate::prove_output(&input, ir, &command.pipeline, is_strict))?;
            warnings.into_iter().for_each(|warning| cx.emit(warning));
        }
        if let Some(path) = &command.header {
            *header = Some(c_header(ir, &path.file_stem().unwrap_or_default().to_string_lossy())?);
        }
        let print = || match command.emit_bytecode {
            true => ir.to_bytecode().map(Output::Bytecode),
            false => Ok(Output::Text(ir.print(&command.print))),
        };
        if command.verify_each.is_some() || command.pipeline.is_empty() {
            return monitor.time("Printer", print);
        }
        let text = if command.single_threaded || ir.ops_made() < WORTH_A_THREAD {
            monitor.verify(ir).map(|()| monitor.time("Printer", print))
        } else {
            monitor.time("Printer", || print_while_verifying(ir, print))
        };
        text.map_err(|error| error.help("the input was valid; --verify-each names the pass that broke it"))?
    }
}

/// The text of `ir`, if it is valid. Printing may panic if it is not; the verifier's error then counts.
fn print_while_verifying<T>(ir: &Ir, print: impl FnOnce() -> T) -> Result<T> {
    let mut verdict = Ok(());
    // The text is made on this thread, whose heap has the memory that the passes freed.
    let text = rayon::in_place_scope(|scope| {
        scope.spawn(|_| verdict = ir.verify_in_parallel());
        catch_unwind(AssertUnwindSafe(print))
    });
    verdict.map(|()| text.unwrap_or_else(|panic| resume_unwind(panic)))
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

fn write_parts(mut out: &mut dyn Write, outputs: &[Option<Output>], marker: &str) -> std::io::Result<()> {
    for (index, output) in outputs.iter().enumerate() {
        if index > 0 {
            writeln!(out, "{marker}")?;
        }
        match output {
            Some(Output::Text(text)) => text.write_to(&mut out).and_then(|()| writeln!(out))?,
            Some(Output::Bytecode(bytecode)) => bytecode.write_to(&mut out)?,
            None => {}
        }
    }
    Ok(())
}
