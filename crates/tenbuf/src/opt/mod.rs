//! `tenbuf-opt` as a function: the command line of `mlir-opt`, over whatever dialects and passes are linked.
//!
//! **Invariant:** the output file is touched only once everything has succeeded. Every failure is exit status 1.

mod expectations;
pub(crate) mod files;
mod flags;
mod help;
mod monitor;
mod output;
mod session;
mod terminal;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

use flags::Command;
use session::Session;
use tenbuf_ir::Ir;
use terminal::Terminal;

/// Runs the command line of this process as `tenbuf-opt` does, with every dialect and pass that the program links.
///
/// ```no_run
/// // use my_dialect as _;
///
/// fn main() -> std::process::ExitCode {
///     tenbuf::opt_main()
/// }
/// ```
///
/// It installs a `tracing` subscriber if `RUST_LOG` is set, and leaves the module for the end of the process to free.
pub fn opt_main() -> ExitCode {
    show_tracing();
    let mut last_module = None;
    let (args, is_terminal) = (std::env::args_os(), io::stderr().is_terminal());
    let status = drive(args, &mut io::stdin(), &mut io::stdout(), &mut io::stderr(), is_terminal, &mut last_module);
    std::mem::forget(last_module);
    status
}

/// Like [`opt_main`], with the given arguments (the program's name first) and standard streams. It frees the input, the
/// module and its weights; only types, names and small attributes stay interned.
///
/// ```
/// let (mut output, mut errors) = (Vec::new(), Vec::new());
/// let status = tenbuf::opt_with(["opt", "--mlir-print-op-generic"], &mut &b"module {}"[..], &mut output, &mut errors);
/// assert_eq!(status, std::process::ExitCode::SUCCESS);
/// assert!(output.starts_with(b"\"builtin.module\"()"));
/// ```
pub fn opt_with(
    args: impl IntoIterator<Item = impl Into<OsString>>,
    stdin: &mut dyn Read,
    stdout: &mut dyn Write,
    stderr: &mut dyn Write,
) -> ExitCode {
    let _weights = tenbuf_ir::WeightScope::open();
    drive(args.into_iter().map(Into::into), stdin, stdout, stderr, false, &mut None)
}

fn show_tracing() {
    match std::env::var("RUST_LOG").ok().filter(|filter| !filter.is_empty()).map(|filter| filter.parse::<Targets>()) {
        None => {}
        Some(Err(cause)) => report(&mut io::stderr(), format_args!("warning: ignoring RUST_LOG: {cause}\n")),
        Some(Ok(filter)) => {
            let events = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_span_events(FmtSpan::CLOSE);
            // A tool that has installed a subscriber of its own keeps it.
            let _ = tracing_subscriber::registry().with(events).with(filter).try_init();
        }
    }
}

/// Writes to standard error, whose own failure has nowhere to be reported.
fn report(stderr: &mut dyn Write, text: impl std::fmt::Display) {
    let _ = stderr.write_all(text.to_string().as_bytes());
}

fn drive(
    mut args: impl Iterator<Item = OsString>,
    stdin: &mut dyn Read,
    stdout: &mut dyn Write,
    stderr: &mut dyn Write,
    is_terminal: bool,
    last_module: &mut Option<Ir>,
) -> ExitCode {
    let path = args.next().unwrap_or_default();
    let tool = std::path::Path::new(&path).file_stem().and_then(|name| name.to_str()).unwrap_or("tenbuf-opt");
    let outcome = Command::parse(tool, args).and_then(|command| match command.query {
        Some(query) => {
            output::write_output(None, stdout, |out| out.write_all(query.answer(tool).as_bytes())).map(|()| true)
        }
        None => {
            Session::new(&command, Terminal::new(stderr, is_terminal, command.colour), last_module).run(stdin, stdout)
        }
    });
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(message) => {
            report(stderr, format_args!("{tool}: error: {message}\n"));
            ExitCode::FAILURE
        }
    }
}
