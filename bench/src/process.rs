//! Finding the tools, and what one run of one costs.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use tempfile::NamedTempFile;

pub type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

/// A command is run this often, or until it has taken [`PATIENCE`] seconds, and the fastest run counts.
const RUNS: usize = 3;
const PATIENCE: f64 = 10.0;

pub struct Tools {
    pub ours: PathBuf,
    pub peer: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    mebibytes: u64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} s, {} MiB", self.seconds, self.mebibytes)
    }
}

/// Runs `command`, which must succeed, and returns its standard error.
pub fn stderr_of(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|cause| format!("cannot run {command:?}: {cause}"))?;
    let text = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.success() { Ok(text) } else { Err(format!("{command:?} failed:\n{text:.2000}").into()) }
}

impl Tools {
    pub fn find() -> Result<Self> {
        let peer = PathBuf::from(std::env::var_os("MLIR_OPT").unwrap_or("mlir-opt-22".into()));
        let is_installed = stderr_of(Command::new(&peer).arg("--version")).is_ok();
        Ok(Tools { ours: std::env::current_exe()?.with_file_name("tenbuf-opt"), peer: is_installed.then_some(peer) })
    }

    /// A temporary file that holds `text`.
    pub fn input(&self, text: &str) -> Result<NamedTempFile> {
        let file = NamedTempFile::new()?;
        std::fs::write(file.path(), text)?;
        Ok(file)
    }

    pub fn measure(&self, tool: &Path, input: &Path, flags: &[&str]) -> Result<Cost> {
        let (mut costs, started) = (Vec::new(), Instant::now());
        while costs.len() < RUNS && (costs.is_empty() || started.elapsed().as_secs_f64() < PATIENCE) {
            let (output, start) = (NamedTempFile::new()?, Instant::now());
            let mut command = Command::new("time");
            let report = stderr_of(command.arg("-f%M").args([tool, input]).args(flags).arg("-o").arg(output.path()))?;
            let kibibytes: u64 = report.lines().last().unwrap_or_default().parse()?;
            costs.push(Cost { seconds: start.elapsed().as_secs_f64(), mebibytes: kibibytes >> 10 });
        }
        Ok(costs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).expect("it ran once"))
    }

    /// The seconds that it takes to read `input` into memory and write it out again.
    pub fn copy(&self, input: &Path) -> Result<f64> {
        let (output, start) = (NamedTempFile::new()?, Instant::now());
        std::fs::write(output.path(), std::fs::read(input)?)?;
        Ok(start.elapsed().as_secs_f64())
    }
}
