//! The golden tests: each `golden/**/*.mlir` goes through `tenbuf-opt`, and must give the `.snap` file beside it.
//!
//! Comments at the start of a line say how to run a case and what must hold:
//!
//! | Header | Meaning |
//! |---|---|
//! | `// FLAGS: ..` | The flags, quoted as for a shell. Empty: parse and print. Absent: bufferize and deallocate |
//! | `// MAX-COPIES: n` | The output holds at most `n` copies |
//! | `// MAX-ALLOCS: n` | The output holds at most `n` allocations |
//! | `// ERROR: word` | The input is refused, with a located message that holds `word` |
//! | `// EXPECT: line` | The output's `@main` prints these lines |
//! | `// INVALID: word` | The input breaks a promise, and running its `@main` gives a message that holds `word` |
//!
//! Every output must also parse, verify and print as itself, both directly and by way of the generic form. And the
//! interpreter must see no difference between it and the input, though it cannot run every case.
//!
//! A snapshot is the standard output followed by the standard error. To write new or changed snapshots, run this and
//! read the diff; the filter is any part of a case's path:
//!
//! ```text
//! UPDATE_SNAPSHOTS=1 cargo test --test golden -- tensor/
//! ```

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use libtest_mimic::{Arguments, Failed, Trial};
use tenbuf::interp::{self, CompareOptions, Verdict};
use tenbuf::ir::ParseOptions;

const DEFAULT_FLAGS: &str = "--one-shot-bufferize=bufferize-function-boundaries --buffer-deallocation-pipeline";
const SPLIT_MARKER: &str = "// -----";
/// Where the interpreter gives up on a case that is large or never ends.
const MOST_STEPS: u64 = 100_000;
const GENERIC: &str = "--mlir-print-op-generic";
const LIMITS: [(&str, &[&str]); 2] = [
    ("MAX-COPIES", &["memref.copy", "linalg.copy", "bufferization.clone"]),
    ("MAX-ALLOCS", &["memref.alloc", "memref.alloca", "bufferization.clone"]),
];
/// The flags that say how text is read and written, which reading an output back needs too.
const TEXT_FLAGS: &[&str] = &["allow-unregistered-dialect", "split-input-file", "op-models", "mlir-print-"];

fn main() -> io::Result<ExitCode> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("golden");
    let trials = cases(&root)?.into_iter().map(|path| {
        let name = path.strip_prefix(&root).unwrap_or(&path).with_extension("").display().to_string();
        Trial::test(name, move || check(&path))
    });
    Ok(libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code())
}

fn cases(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(cases(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "mlir") {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

fn check(path: &Path) -> Result<(), Failed> {
    let input = fs::read_to_string(path)?;
    let flags = shlex::split(header(&input, "FLAGS").unwrap_or(DEFAULT_FLAGS)).ok_or("FLAGS has an unclosed quote")?;
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    let Run { succeeded, output, errors } = opt(&flags, &input)?;
    if let Some(word) = header(&input, "ERROR") {
        // Only the messages count: the source lines quoted under them may hold the header itself.
        let messages: Vec<_> = errors.lines().filter(|line| !line.contains("// ERROR:")).collect();
        let located = messages.iter().any(|line| line.starts_with("<stdin>:") && line.contains(": error: "));
        if succeeded || !located || !messages.iter().any(|line| line.contains(word)) {
            return Err(format!("expected a located error with '{word}', but got:\n{output}{errors}").into());
        }
    } else if !succeeded {
        return Err(errors.into());
    } else {
        check_limits(&input, &output)?;
        check_round_trip(&flags, &output)?;
        check_behaviour(&flags, &input, &output)?;
        check_main(&input, &output)?;
    }
    check_snapshot(&path.with_extension("snap"), &(output + &errors))
}

fn header<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| Some(line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(':')?.trim()))
}

struct Run {
    succeeded: bool,
    output: String,
    errors: String,
}

fn opt(flags: &[&str], input: &str) -> Result<Run, Failed> {
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let args = ["tenbuf-opt", "--verify-each"].iter().chain(flags);
    let succeeded = tenbuf::opt_with(args, &mut input.as_bytes(), &mut output, &mut errors) == ExitCode::SUCCESS;
    Ok(Run { succeeded, output: String::from_utf8(output)?, errors: String::from_utf8(errors)? })
}

fn check_limits(input: &str, output: &str) -> Result<(), Failed> {
    for (key, ops) in LIMITS {
        let Some(limit) = header(input, key) else { continue };
        let words = output.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '.'));
        let made = words.filter(|word| ops.contains(word)).count();
        if made > limit.parse()? {
            return Err(format!("{key} is {limit}, but there are {made}:\n{output}").into());
        }
    }
    Ok(())
}

fn check_round_trip(flags: &[&str], output: &str) -> Result<(), Failed> {
    let has = |name: &str| flags.iter().any(|flag| flag.trim_start_matches('-').starts_with(name));
    // Parts that were refused as expected leave no text, and read back as empty modules.
    if has("verify-diagnostics") {
        return Ok(());
    }
    let about_text = |flag: &&str| TEXT_FLAGS.iter().any(|name| flag.trim_start_matches('-').starts_with(name));
    let flags: Vec<_> = flags.iter().copied().filter(about_text).collect();
    let reprint = |extra: &[&str], text: &str| -> Result<String, Failed> {
        let run = opt(&[&flags, extra].concat(), text)?;
        if run.succeeded { Ok(run.output) } else { Err(format!("{}when reading back:\n{text}", run.errors).into()) }
    };
    compare("the output changes when it is parsed and printed", output, &reprint(&[], output)?)?;
    let generic = reprint(&[GENERIC], output)?;
    compare("the output changes by way of the generic form", output, &reprint(&[], &generic)?)
}

/// Runs each part of the input beside its output.
fn check_behaviour(flags: &[&str], input: &str, output: &str) -> Result<(), Failed> {
    let has = |word: &str| flags.iter().any(|flag| flag.contains(word));
    // The parts no longer pair up where some were refused.
    if has("verify-diagnostics") {
        return Ok(());
    }
    let mut reading = ParseOptions::default();
    reading.allow_unregistered = true;
    let mut options = CompareOptions::default();
    options.inputs = 4;
    options.limits.steps = MOST_STEPS;
    options.allow_leaks = !has("deallocation") && !has("bufferization-pipeline");
    for (before, after) in input.split(SPLIT_MARKER).zip(output.split(SPLIT_MARKER)) {
        let before = tenbuf::parse_with("input", before, &reading)?;
        let after = tenbuf::parse_with("output", after, &reading)?;
        let comparison = interp::compare(&before, &after, &options);
        if comparison.verdict() == Verdict::Differ {
            return Err(comparison.to_string().into());
        }
    }
    Ok(())
}

fn check_main(input: &str, output: &str) -> Result<(), Failed> {
    if let Some(word) = header(input, "INVALID") {
        let fault = tenbuf::execute(input).err().ok_or("the input runs without a fault")?.to_string();
        let is_named = fault.lines().next().is_some_and(|message| message.contains(word));
        return if is_named { Ok(()) } else { Err(fault.into()) };
    }
    let expected: Vec<_> = input.lines().filter_map(|line| header(line, "EXPECT")).collect();
    if expected.is_empty() {
        return Ok(());
    }
    compare("@main prints something else", &expected.join("\n"), &tenbuf::execute(output)?)
}

fn check_snapshot(path: &Path, actual: &str) -> Result<(), Failed> {
    if env::var_os("UPDATE_SNAPSHOTS").is_some_and(|value| value == "1") {
        return Ok(fs::write(path, actual)?);
    }
    let advice = format!("{} (UPDATE_SNAPSHOTS=1 writes it)", path.display());
    let expected = fs::read_to_string(path).map_err(|cause| format!("cannot read {advice}: {cause}"))?;
    compare(&format!("the output differs from {advice}"), &expected, actual)
}

/// Fails with `complaint` and the lines between the first difference and the last.
fn compare(complaint: &str, expected: &str, actual: &str) -> Result<(), Failed> {
    let (old, new): (Vec<_>, Vec<_>) = (expected.lines().collect(), actual.lines().collect());
    if old == new {
        return Ok(());
    }
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let marked = |sign: char, lines: &[&str]| -> String {
        lines[head..lines.len() - tail].iter().map(|line| format!("{sign}{line}\n")).collect()
    };
    Err(format!("{complaint}, from line {}:\n{}{}", head + 1, marked('-', &old), marked('+', &new)).into())
}
