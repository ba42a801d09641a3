//! `--explain-copies`, `--memory-report`, and the cures that refusals name.

mod cures;
mod manual;
mod peaks;
mod report;

use std::process::ExitCode;

use serde_json::Value;

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/explaining-copies.md");
const ONE_SHOT: &str = "--one-shot-bufferize=bufferize-function-boundaries";

/// The standard error of a run that succeeds, or of one that fails.
fn opt(flags: &str, input: &str) -> Result<String, String> {
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let args = shlex::split(&format!("tenbuf-opt {flags}")).unwrap();
    let status = tenbuf::opt_with(args, &mut input.as_bytes(), &mut output, &mut errors);
    let errors = String::from_utf8(errors).unwrap();
    if status == ExitCode::SUCCESS { Ok(errors) } else { Err(errors) }
}

/// The text of the memory report with this extension.
fn report(extension: &str, flags: &str, input: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report").with_extension(extension);
    opt(&format!("{flags} '--memory-report={}'", path.display()), input)?;
    Ok(std::fs::read_to_string(path).unwrap())
}

fn functions(flags: &str, input: &str) -> Result<Vec<Value>, String> {
    let report: Value = serde_json::from_str(&report("json", flags, input)?).unwrap();
    assert_eq!(report["version"], 1);
    Ok(list(&report["functions"]).to_vec())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}
