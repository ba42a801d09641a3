//! The native part of the Python package: [`Job`] and the two commands, with plain data in and out.

use std::ffi::OsString;
use std::io::{stderr, stdin, stdout};
use std::process::ExitCode;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use tenbuf::{Job, Message, OpModels, Outcome};

fn message<'py>(py: Python<'py>, message: &Message) -> PyResult<Bound<'py, PyDict>> {
    let (fields, place) = (PyDict::new(py), message.place.as_ref());
    fields.set_item("severity", message.severity.to_string())?;
    fields.set_item("message", &message.text)?;
    fields.set_item("file", place.map(|place| &place.file))?;
    fields.set_item("line", place.map(|place| place.line).filter(|&line| line > 0))?;
    fields.set_item("column", place.map(|place| place.column).filter(|&column| column > 0))?;
    fields.set_item("origin", place.and_then(|place| place.origin.as_ref()))?;
    fields.set_item("rendered", &message.rendered)?;
    Ok(fields)
}

/// The ops that some files describe, or else the first mistake in those.
#[pyclass(frozen)]
struct Models(Result<OpModels, Message>);

#[pymethods]
impl Models {
    /// Each file is a name and a text.
    #[new]
    fn new(files: Vec<(String, String)>) -> Self {
        let models = files.iter().try_fold(OpModels::default(), |models, (name, text)| models.and_toml(name, text));
        Models(models.map_err(|error| Message::from(&error)))
    }
}

/// The fields of a [`Job`].
#[derive(FromPyObject)]
struct Options {
    pipeline: String,
    name: String,
    allow_unregistered: bool,
    emit_bytecode: bool,
    generic: bool,
    locations: bool,
    report: bool,
}

#[pyclass(frozen, get_all)]
struct Done {
    was_read: bool,
    output: Option<Py<PyBytes>>,
    messages: Vec<Py<PyDict>>,
    /// As JSON, as a page and as remarks.
    report: Option<(String, String, String)>,
}

#[pyfunction]
fn run(py: Python, input: &[u8], options: Options, models: &Models) -> PyResult<Done> {
    let mut job = Job::new(options.pipeline);
    job.parse.allow_unregistered = options.allow_unregistered;
    job.emit_bytecode = options.emit_bytecode;
    job.print.generic = options.generic;
    job.print.debug_info = options.locations;
    job.report = options.report;
    let (outcome, report) = py.detach(|| {
        let mut outcome = match &models.0 {
            Ok(models) => {
                job.use_op_models(models.clone());
                job.run(&options.name, input.to_vec())
            }
            Err(mistake) => Outcome::failed(mistake.clone()),
        };
        let report = outcome.report.take().map(|report| (report.to_json(), report.to_html(), report.remarks(false)));
        (outcome, report)
    });
    Ok(Done {
        was_read: outcome.was_read,
        output: outcome.output.map(|output| PyBytes::new(py, &output).unbind()),
        messages: outcome.messages.iter().map(|it| Ok(message(py, it)?.unbind())).collect::<PyResult<_>>()?,
        report,
    })
}

fn number_of(status: ExitCode) -> u8 {
    (0..=u8::MAX).find(|&number| ExitCode::from(number) == status).unwrap_or(1)
}

#[pyfunction]
fn opt_main(py: Python, args: Vec<OsString>) -> u8 {
    py.detach(|| number_of(tenbuf::opt_with(args, &mut stdin(), &mut stdout(), &mut stderr())))
}

#[pyfunction]
fn run_main(py: Python, args: Vec<OsString>) -> u8 {
    py.detach(|| number_of(tenbuf::run_with(args, &mut stdin(), &mut stdout(), &mut stderr())))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Models>()?;
    module.add_class::<Done>()?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(opt_main, module)?)?;
    module.add_function(wrap_pyfunction!(run_main, module)?)
}
