//! One call from bytes to bytes, with everything that a caller in another language wants back as plain data.
//!
//! The C library and the Python package are thin layers over [`Job::run`].

use std::sync::Arc;

use tenbuf_bufferization::{Report, explain, origin};
use tenbuf_ir::pass::{Observer, PassContext};
use tenbuf_ir::{Diagnostic, Ir, Loc, ParseOptions, PrintOptions, Severity, Source, WeightScope};

use crate::{Error, Pipeline};

/// What to do with a module. One job may run on many modules, from many threads at once.
///
/// ```
/// let mut job = tenbuf::Job::new("bufferization-pipeline");
/// job.report = true;
/// let outcome = job.run("model.mlir", b"func.func private @f(tensor<4xf32>)".to_vec());
/// assert!(String::from_utf8(outcome.output.unwrap()).unwrap().contains("@f(memref<4xf32>)"));
/// assert!(outcome.report.unwrap().to_json().contains("\"version\""));
///
/// let outcome = job.run("model.mlir", b"\n  ?".to_vec());
/// assert!(outcome.output.is_none());
/// assert_eq!(outcome.messages[0].place.as_ref().unwrap().file, "model.mlir");
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Job {
    /// The passes, written as for `--pass-pipeline`. The outer `builtin.module(..)` may be left out.
    pub pipeline: String,
    /// How the input is read. [`Job::use_op_models`] sets its catalog.
    pub parse: ParseOptions,
    /// How text is printed.
    pub print: PrintOptions,
    /// Whether the output is bytecode instead.
    pub emit_bytecode: bool,
    /// Whether to describe the buffers and copies of the output. It costs further runs of the pipeline.
    pub report: bool,
    /// Whether to do all the work on the calling thread.
    pub single_threaded: bool,
}

/// What came of a [`Job`].
#[derive(Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The transformed module. It is there unless the last of the `messages` is an error.
    pub output: Option<Vec<u8>>,
    /// Whether the input could be read as a module. One that could not may be readable in another form.
    pub was_read: bool,
    /// The warnings and remarks in order, then the error, if any.
    pub messages: Vec<Message>,
    /// The buffers and copies of the output, if they were asked for.
    pub report: Option<Report>,
}

/// A [`Diagnostic`] that stands without the input that it is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// How much it matters.
    pub severity: Severity,
    /// The main message.
    pub text: String,
    /// Where it points; none for a fault in the pipeline.
    pub place: Option<Place>,
    /// Notes on other places.
    pub notes: Vec<Note>,
    /// Advice on what to do.
    pub advice: Vec<String>,
    /// All of it as `tenbuf-opt` would print it, with the source lines.
    pub rendered: String,
}

/// A part of a [`Message`] that is about another place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// What it says.
    pub text: String,
    /// Where it points.
    pub place: Option<Place>,
}

/// A place in an input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The name of the input or, for bytecode, of the file that the location names.
    pub file: String,
    /// The line, from one.
    pub line: u32,
    /// The column in bytes, from one.
    pub column: u32,
    /// What the `loc(..)` of the op there says, if it has one.
    pub origin: Option<String>,
}

struct Unobserved;

impl Observer for Unobserved {}

impl Job {
    /// A job that runs `pipeline` and prints text.
    pub fn new(pipeline: impl Into<String>) -> Self {
        Job { pipeline: pipeline.into(), ..Job::default() }
    }

    /// Accepts and bufferizes the ops that `models` describe.
    #[cfg(feature = "op-models")]
    pub fn use_op_models(&mut self, models: crate::OpModels) {
        self.parse.catalog = Some(Arc::new(models));
    }

    /// Reads and verifies `input`, which is text or bytecode, runs the pipeline, and verifies and writes the result.
    /// `name` stands for the input in messages. The input and its weights are freed with the outcome, at the latest.
    pub fn run(&self, name: &str, input: Vec<u8>) -> Outcome {
        let _weights = WeightScope::open();
        self.try_run(name, input).unwrap_or_else(|error| Outcome::failed(Message::from(&error)))
    }

    /// Returns the faults that are found before there is a module.
    fn try_run(&self, name: &str, input: Vec<u8>) -> Result<Outcome, Error> {
        let pipeline = Pipeline::parse(&self.pipeline)?;
        let source = crate::source_of(name, input)?;
        let mut ir = Ir::parse(&source, &self.parse).map_err(|error| Error::located(error, &source))?;
        let mut cx = PassContext::new();
        cx.allow_threads(!self.single_threaded);

        let mut outcome = Outcome { was_read: true, ..Outcome::default() };
        let verdict = self.transform(&mut ir, &pipeline, &mut cx).and_then(|report| Ok((report, self.write(&ir)?)));
        let mut diagnostics = cx.take_diagnostics();
        match verdict {
            Ok((report, output)) => {
                outcome.report = report;
                outcome.output = Some(output);
            }
            Err(error) => diagnostics.push(error),
        }
        outcome.messages = diagnostics.iter().map(|it| Message::new(it, ir.source(), Some(&ir))).collect();
        Ok(outcome)
    }

    fn transform(&self, ir: &mut Ir, pipeline: &Pipeline, cx: &mut PassContext) -> tenbuf_ir::Result<Option<Report>> {
        ir.verify()?;
        if self.report {
            return explain(ir, pipeline, cx, &mut Unobserved).map(Some);
        }
        if !pipeline.is_empty() {
            pipeline.apply(ir, cx)?;
            ir.verify()?;
        }
        Ok(None)
    }

    fn write(&self, ir: &Ir) -> tenbuf_ir::Result<Vec<u8>> {
        Ok(if self.emit_bytecode { ir.to_bytecode()?.to_vec() } else { ir.print(&self.print).to_string().into_bytes() })
    }
}

impl Outcome {
    /// The outcome of a job that ended in `error`.
    pub fn failed(error: Message) -> Self {
        Outcome { messages: vec![error], ..Outcome::default() }
    }
}

impl Message {
    /// An error that is about no place in the input.
    pub fn error(text: impl Into<String>) -> Self {
        let text = text.into();
        let rendered = format!("error: {text}");
        Message { severity: Severity::Error, text, place: None, notes: Vec::new(), advice: Vec::new(), rendered }
    }

    /// `module` is what was read from `source`, if it could be read.
    pub(crate) fn new(diagnostic: &Diagnostic, source: &Arc<Source>, module: Option<&Ir>) -> Self {
        let place = |loc: Loc| {
            let (line, column) = source.line_col(loc.offset()?);
            Some(Place {
                file: source.file_at(loc.offset()?).into(),
                line,
                column,
                origin: module.and_then(|ir| origin(ir, loc)),
            })
        };
        let note = |(loc, text): &(Loc, String)| Note { text: text.clone(), place: place(*loc) };
        Message {
            severity: diagnostic.severity(),
            text: diagnostic.message().into(),
            place: place(diagnostic.loc()),
            notes: diagnostic.notes().iter().map(note).collect(),
            advice: diagnostic.advice().into(),
            rendered: diagnostic.render(source).trim_end().into(),
        }
    }
}
