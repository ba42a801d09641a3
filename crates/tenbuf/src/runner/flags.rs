//! The flags of `tenbuf-run`.

use std::ffi::OsString;
use std::path::PathBuf;

use tenbuf_interp::{CompareOptions, Limits, RunOptions};
use tenbuf_ir::closest;

use crate::arguments::{Argument, Arguments, unicode};

/// Each flag, the name of its value if it has one, and what it does.
const FLAGS: &[(&str, &str, &str)] = &[
    ("entry", "NAME", "the function to run (main), or the only one to compare"),
    ("stats", "", "report allocations, bytes copied and peak bytes on standard error"),
    ("compare", "", "check that AFTER does what BEFORE does: status 0 if so, 1 if not, 2 if it cannot tell"),
    ("prove", "", "as --compare, but for every input and at any size"),
    (
        "check",
        "",
        "prove that FILE frees each buffer once and uses none after that; the statuses are those of --compare",
    ),
    ("symbols-only", "", "keep the interpreter out of --prove and --check"),
    ("inputs", "N", "how many valid inputs each compared function should get (16)"),
    ("seed", "N", "what those inputs are made from (0)"),
    ("distinct-results", "", "the caller frees each result, so no two may be one allocation"),
    ("allow-leaks", "", "accept allocations that are never freed, as before deallocation"),
    ("allow-unregistered-dialect", "", "read ops of unknown dialects; running one is still an error"),
    ("max-steps", "N", "stop a run after this much work (500000000)"),
    ("max-memory", "BYTES", "stop a run that holds this much; K, M and G are powers of 1024 (2G)"),
    ("max-call-depth", "N", "stop a run whose calls nest this deeply (50000)"),
    ("help", "", "show this text"),
    ("version", "", "show the version"),
];

pub(super) enum Task {
    Help,
    Version,
    Run(PathBuf),
    Compare([PathBuf; 2]),
    Prove([PathBuf; 2]),
    Check(PathBuf),
}

pub(super) struct Command {
    pub(super) task: Task,
    pub(super) shows_stats: bool,
    pub(super) allows_unregistered: bool,
    #[cfg(feature = "prove")]
    symbols_only: bool,
    options: CompareOptions,
}

pub(super) fn help(tool: &str) -> String {
    let mut text = format!(
        "Runs a tensor, memref or mixed program on a checked heap, or checks a bufferization.\n\n\
         Usage: {tool} [FLAGS] [FILE]\n       {tool} [FLAGS] --compare BEFORE AFTER\n       \
         {tool} [FLAGS] --prove BEFORE AFTER\n       {tool} [FLAGS] --check FILE\n\n\
         A file named -, or none, is standard input.\n\n"
    );
    text.extend(FLAGS.iter().map(|(name, value, what)| format!("  --{:<28}{what}\n", format!("{name} {value}"))));
    text
}

/// The flags that ask for a verdict, and not for a run.
const CHECKS: [&str; 3] = ["compare", "prove", "check"];

/// Whether the line has one of [`CHECKS`], even if it is wrong in another way.
pub(super) fn asks_for_verdict(args: &[OsString]) -> bool {
    let mut arguments = Arguments::new(args.iter().cloned());
    arguments.any(|argument| matches!(argument, Ok(Argument::Flag(flag)) if CHECKS.contains(&flag.name())))
}

fn number<T: TryFrom<u64>>(name: &str, text: &str) -> Result<T, String> {
    let unit = text.chars().last().and_then(|last| "KMG".find(last)).filter(|_| name == "max-memory");
    let (digits, scale) = unit.map_or((text, 1), |power| (&text[..text.len() - 1], 1 << (10 * (power + 1))));
    let number = digits.parse::<u64>().ok().and_then(|number| number.checked_mul(scale)?.try_into().ok());
    number.ok_or_else(|| format!("'{text}' is not a valid number for --{name}"))
}

impl Command {
    pub(super) fn parse(args: Vec<OsString>) -> Result<Self, String> {
        let mut options = CompareOptions::default();
        let mut files = Vec::new();
        let mut given = Vec::new();
        let mut arguments = Arguments::new(args);
        while let Some(argument) = arguments.next() {
            let flag = match argument? {
                Argument::Flag(flag) => flag,
                Argument::File(path) => {
                    files.push(path);
                    continue;
                }
            };
            let name = if flag.name() == "e" { "entry" } else { flag.name() };
            let Some(&(name, wanted, _)) = FLAGS.iter().find(|it| it.0 == name) else {
                let near = closest(name, FLAGS.iter().map(|it| it.0));
                let advice = near.map_or("see --help".into(), |near| format!("did you mean --{near}?"));
                return Err(format!("unknown flag '{}'; {advice}", flag.text));
            };
            let value = if !wanted.is_empty() {
                unicode(arguments.required_value(&flag).ok_or_else(|| format!("--{name} needs a value"))?)?
            } else if flag.attached_value().is_some() {
                return Err(format!("--{name} takes no value"));
            } else {
                String::new()
            };
            let Limits { steps, memory, call_depth, .. } = &mut options.limits;
            match name {
                "entry" => options.entry = Some(value),
                "inputs" => options.inputs = number(name, &value)?,
                "seed" => options.seed = number(name, &value)?,
                "distinct-results" => options.distinct_results = true,
                "allow-leaks" => options.allow_leaks = true,
                "max-steps" => *steps = number(name, &value)?,
                "max-memory" => *memory = number(name, &value)?,
                "max-call-depth" => *call_depth = number(name, &value)?,
                _ => {}
            }
            given.push(name);
        }
        let has = |name| given.contains(&name);
        let checks: Vec<_> = CHECKS.into_iter().filter(|&name| has(name)).collect();
        let task = match files.len() {
            _ if has("help") => Task::Help,
            _ if has("version") => Task::Version,
            _ if checks.len() > 1 => return Err(format!("--{} does not go with --{}", checks[0], checks[1])),
            _ if has("stats") && !checks.is_empty() => return Err(format!("--stats does not go with --{}", checks[0])),
            _ if has("symbols-only") && !has("prove") && !has("check") => {
                return Err("--symbols-only goes with --prove or --check".into());
            }
            _ if !has("compare") && (has("inputs") || has("seed")) => {
                return Err("--inputs and --seed go with --compare".into());
            }
            count if has("compare") || has("prove") => match <[PathBuf; 2]>::try_from(files) {
                Ok(pair) if pair.iter().all(|path| path == "-") => return Err("only one file can be '-'".into()),
                Ok(pair) if has("prove") => Task::Prove(pair),
                Ok(pair) => Task::Compare(pair),
                Err(_) => return Err(format!("--{} needs two files, but got {count}", checks[0])),
            },
            0 | 1 if has("check") => Task::Check(files.pop().unwrap_or("-".into())),
            0 | 1 => Task::Run(files.pop().unwrap_or("-".into())),
            count => return Err(format!("expected one file, but got {count}; did you mean --compare?")),
        };
        Ok(Command {
            task,
            shows_stats: has("stats"),
            allows_unregistered: has("allow-unregistered-dialect"),
            #[cfg(feature = "prove")]
            symbols_only: has("symbols-only"),
            options,
        })
    }

    #[cfg(feature = "prove")]
    pub(super) fn prove_options(&self) -> tenbuf_prove::ProveOptions {
        let mut options = tenbuf_prove::ProveOptions::default();
        options.entry = self.options.entry.clone();
        options.allow_leaks = self.options.allow_leaks;
        options.distinct_results = self.options.distinct_results;
        options.symbols_only = self.symbols_only;
        options
    }

    pub(super) fn compare_options(&self) -> CompareOptions {
        self.options.clone()
    }

    pub(super) fn run_options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.entry = self.options.entry.clone().unwrap_or(options.entry);
        options.distinct_results = self.options.distinct_results;
        (options.allow_leaks, options.limits) = (self.options.allow_leaks, self.options.limits);
        options
    }
}
