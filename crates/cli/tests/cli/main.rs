//! `tenbuf-opt` as its users meet it. The inputs use only builtin and unregistered ops.

mod diagnostics;
mod files;
mod flags;
mod limits;
mod passes;

use std::io::Write;
use std::process::{Command, Stdio};

const MODULE: &str = "module @m {\n}\n";
const PRINTED: &str = "module @m {\n}\n\n";

struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Run {
    /// The output of a run that must have succeeded quietly.
    #[track_caller]
    fn output(self) -> String {
        assert_eq!((self.status, self.stderr.as_str()), (Some(0), ""));
        self.stdout
    }

    #[track_caller]
    fn fails_with(self, message: &str) {
        assert!(self.stderr.contains(message), "no `{message}` in:\n{}", self.stderr);
        assert_eq!(self.status, Some(1));
    }
}

fn tool(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tenbuf-opt"));
    command.args(args).env_remove("RUST_LOG").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn feed(command: &mut Command, input: impl AsRef<[u8]>) -> Run {
    let mut child = command.spawn().unwrap();
    // The tool need not read its standard input.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let done = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: done.status.code(), stdout: text(done.stdout), stderr: text(done.stderr) }
}

fn opt(args: &[&str], input: impl AsRef<[u8]>) -> Run {
    feed(&mut tool(args), input)
}
