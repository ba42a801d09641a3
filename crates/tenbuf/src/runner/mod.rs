//! `tenbuf-run` as a function, over whatever dialects are linked.
//!
//! **Invariant:** with `--compare`, status 1 always means a difference. Every other failure is status 2.

mod flags;

use std::ffi::OsString;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use tenbuf_interp::{FaultKind, Stats, Verdict};
use tenbuf_ir::{Ir, ParseOptions};

use crate::opt::files::read_input;
use flags::{Command, Task};

const CANNOT_TELL: u8 = 2;

/// Runs the command line of this process as `tenbuf-run` does, with every dialect that the program links.
///
/// ```no_run
/// // use my_dialect as _;
///
/// fn main() -> std::process::ExitCode {
///     tenbuf::run_main()
/// }
/// ```
pub fn run_main() -> ExitCode {
    run_with(std::env::args_os(), &mut io::stdin(), &mut io::stdout(), &mut io::stderr())
}

/// Like [`run_main`], with the given arguments (the program's name first) and standard streams.
pub fn run_with(
    args: impl IntoIterator<Item = impl Into<OsString>>,
    stdin: &mut dyn Read,
    stdout: &mut dyn Write,
    stderr: &mut dyn Write,
) -> ExitCode {
    let mut args = args.into_iter().map(Into::into);
    let (path, args): (OsString, Vec<OsString>) = (args.next().unwrap_or_default(), args.collect());
    let tool = Path::new(&path).file_stem().and_then(|name| name.to_str()).unwrap_or("tenbuf-run");
    let failure = if flags::asks_for_verdict(&args) { CANNOT_TELL } else { 1 };
    let _weights = tenbuf_ir::WeightScope::open();
    let mut session = Session { tool, stdin, stdout, stderr };
    let outcome = Command::parse(args).map_err(|message| session.complaint(message)).and_then(|it| session.run(&it));
    ExitCode::from(outcome.unwrap_or_else(|report| {
        // A failure of standard error has nowhere to be reported.
        let _ = session.stderr.write_all(report.as_bytes());
        failure
    }))
}

struct Session<'a> {
    tool: &'a str,
    stdin: &'a mut dyn Read,
    stdout: &'a mut dyn Write,
    stderr: &'a mut dyn Write,
}

impl Session<'_> {
    /// The exit status, or the report of a failure.
    fn run(&mut self, command: &Command) -> Result<u8, String> {
        match &command.task {
            Task::Help => self.print(&flags::help(self.tool)).map(|()| 0),
            Task::Version => self.print(&format!("{} {}\n", self.tool, env!("CARGO_PKG_VERSION"))).map(|()| 0),
            Task::Run(path) => {
                let ir = self.load(path, command)?;
                self.execute(&ir, command).map(|()| 0)
            }
            Task::Compare([before, after]) => {
                let (before, after) = (self.load(before, command)?, self.load(after, command)?);
                let comparison = tenbuf_interp::compare(&before, &after, &command.compare_options());
                self.print(&comparison.to_string())?;
                if comparison.findings.iter().any(|finding| finding.fault == Some(FaultKind::Leak)) {
                    self.print("help: before deallocation, pass --allow-leaks\n")?;
                }
                Ok(match comparison.verdict() {
                    Verdict::Agree => 0,
                    Verdict::Differ => 1,
                    Verdict::Unknown => CANNOT_TELL,
                })
            }
            Task::Prove([before, after]) => {
                let (before, after) = (self.load(before, command)?, self.load(after, command)?);
                self.prove(Some(&before), &after, command)
            }
            Task::Check(path) => {
                let ir = self.load(path, command)?;
                self.prove(None, &ir, command)
            }
        }
    }

    #[cfg(feature = "prove")]
    fn prove(&mut self, before: Option<&Ir>, after: &Ir, command: &Command) -> Result<u8, String> {
        let proof = match before {
            Some(before) => tenbuf_prove::prove(before, after, &command.prove_options()),
            None => tenbuf_prove::check(after, &command.prove_options()),
        };
        self.print(&proof.to_string())?;
        Ok(match proof.verdict() {
            tenbuf_prove::Verdict::Proved => 0,
            tenbuf_prove::Verdict::Wrong => 1,
            _ => CANNOT_TELL,
        })
    }

    #[cfg(not(feature = "prove"))]
    fn prove(&mut self, _: Option<&Ir>, _: &Ir, _: &Command) -> Result<u8, String> {
        Err(self.complaint("--prove and --check need the `prove` feature of tenbuf".into()))
    }

    fn execute(&mut self, ir: &Ir, command: &Command) -> Result<(), String> {
        let mut out = BufWriter::new(&mut *self.stdout);
        let summary = tenbuf_interp::run(ir, &command.run_options(), &mut out);
        let flushed = out.flush();
        drop(out);
        if command.shows_stats {
            let Stats { allocations, bytes_copied, peak_bytes, peak_heap_bytes, steps, .. } = summary.stats;
            let _ = write!(
                self.stderr,
                "allocations: {allocations}\nbytes copied: {bytes_copied}\npeak bytes: {peak_bytes}\n\
                 peak heap bytes: {peak_heap_bytes}\nsteps: {steps}\n"
            );
        }
        summary.outcome.map_err(|fault| {
            let fault = match fault.kind {
                FaultKind::Limit => fault.help("--max-steps, --max-memory and --max-call-depth move the limits"),
                FaultKind::Leak => fault.help("before deallocation, pass --allow-leaks"),
                _ => fault,
            };
            fault.diagnostic.render(ir.source())
        })?;
        self.written(flushed)
    }

    fn load(&mut self, path: &Path, command: &Command) -> Result<Ir, String> {
        let source = read_input(Some(path).filter(|&path| path != "-"), self.stdin, None);
        let source = source.map_err(|message| self.complaint(message))?;
        let mut options = ParseOptions::default();
        options.allow_unregistered = command.allows_unregistered;
        Ir::parse(&source, &options).and_then(|ir| ir.verify().map(|()| ir)).map_err(|error| error.render(&source))
    }

    fn print(&mut self, text: &str) -> Result<(), String> {
        let outcome = self.stdout.write_all(text.as_bytes()).and_then(|()| self.stdout.flush());
        self.written(outcome)
    }

    /// A reader that has gone away is no error.
    fn written(&self, outcome: io::Result<()>) -> Result<(), String> {
        match outcome {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(self.complaint(format!("cannot write to standard output: {cause}")))
            }
            _ => Ok(()),
        }
    }

    fn complaint(&self, message: String) -> String {
        format!("{}: error: {message}\n", self.tool)
    }
}
