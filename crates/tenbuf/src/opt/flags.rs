//! The flags of `tenbuf-opt`, in one table. Any other flag names a pass, whose options follow its `=`.

use std::ffi::OsString;
use std::path::PathBuf;

use tenbuf_bufferization::Report;
use tenbuf_ir::pass::{self, Pipeline, PipelineError};
use tenbuf_ir::{ParseOptions, PrintOptions, closest};

use super::expectations::Strictness;
use super::help::Query;
use crate::arguments::{Argument, Arguments, GivenFlag, spelling, unicode};

const SPLIT_MARKER: &str = "// -----";

/// What the command line asks for.
#[derive(Default)]
pub(super) struct Command {
    /// A question to answer instead of reading any input.
    pub query: Option<Query>,
    pub input: Option<PathBuf>,
    pub output: Option<PathBuf>,
    pub op_models: Vec<PathBuf>,
    pub parse: ParseOptions,
    pub print: PrintOptions,
    pub emit_bytecode: bool,
    pub pipeline: Pipeline,
    pipeline_text: Option<String>,
    pub dump_pipeline: bool,
    pub split_marker: Option<String>,
    output_marker: Option<String>,
    pub verify_diagnostics: Option<Strictness>,
    /// Unset, only the last pass's result is verified.
    pub verify_each: Option<bool>,
    pub print_before: PassFilter,
    pub print_after: PassFilter,
    pub print_only_changes: bool,
    pub print_after_failure: bool,
    pub print_whole_module: bool,
    pub timing: bool,
    pub statistics: bool,
    pub single_threaded: bool,
    pub explain_copies: bool,
    pub header: Option<PathBuf>,
    /// Whether to prove the output, and if so whether "cannot tell" is an error.
    pub prove: Option<bool>,
    pub reports: Vec<PathBuf>,
    pub report_sizes: Vec<u64>,
    /// Unset, it follows the terminal.
    pub colour: Option<bool>,
}

/// The passes around which to print the IR.
#[derive(Default)]
pub(super) struct PassFilter {
    all: bool,
    names: Vec<&'static str>,
}

impl PassFilter {
    pub fn accepts(&self, pass: &str) -> bool {
        self.all || self.names.contains(&pass)
    }

    fn add(&mut self, names: &str) -> Result<(), String> {
        for name in names.split(',') {
            self.names.push(pass::find(name).ok_or_else(|| PipelineError::UnknownPass(name.into()))?.name);
        }
        Ok(())
    }
}

type SetValue = fn(&mut Command, &str) -> Result<(), String>;

/// What a flag takes, and what it does with it. The strings name the value in `--help`.
pub(super) enum Action {
    Ask(Query),
    Switch(fn(&mut Command, bool)),
    Required(&'static str, SetValue),
    Optional(&'static str, SetValue),
    Path(fn(&mut Command, PathBuf)),
}

pub(super) struct Flag {
    pub name: &'static str,
    pub help: &'static str,
    pub action: Action,
}

const fn flag(name: &'static str, help: &'static str, action: Action) -> Flag {
    Flag { name, help, action }
}

/// Stores a value, for a setter that cannot fail.
fn set<T>(slot: &mut Option<T>, value: impl Into<T>) -> Result<(), String> {
    *slot = Some(value.into());
    Ok(())
}

/// Every flag but the passes, under the headings of `--help`.
#[rustfmt::skip]
pub(super) const FLAGS: &[(&str, &[Flag])] = {
    use Action::{Ask, Optional, Path, Required, Switch};
    &[
        ("Input and output", &[
            flag("o", "Write to FILE instead of standard output", Path(|c, path| c.output = Some(path))),
            flag("pass-pipeline", "Run passes given as text, also as -p: builtin.module(func.func(a,b{x=1}),c)",
                Required("TEXT", |c, text| set(&mut c.pipeline_text, text))),
            flag("allow-unregistered-dialect", "Accept ops of unknown dialects, in generic form",
                Switch(|c, on| c.parse.allow_unregistered = on)),
            flag("op-models", "Accept and bufferize the ops that a TOML FILE describes, in generic form",
                Path(|c, path| c.op_models.push(path))),
            flag("emit-bytecode", "Write bytecode instead of text", Switch(|c, on| c.emit_bytecode = on)),
            flag("mlir-print-op-generic", "Print ops in generic form", Switch(|c, on| c.print.generic = on)),
            flag("mlir-print-debuginfo", "Print locations", Switch(|c, on| c.print.debug_info = on)),
            flag("mlir-print-local-scope", "Print without aliases", Switch(|c, on| c.print.local_scope = on)),
            flag("mlir-elide-elementsattrs-if-larger", "Leave out constants of more than N elements",
                Required("N", |c, n| {
                    let n = n.parse().map_err(|_| format!("expected a number, not '{n}'"))?;
                    c.print.elide_elements_above = Some(n);
                    Ok(())
                })),
            flag("mlir-disable-threading", "Use one thread", Switch(|c, on| c.single_threaded = on)),
        ]),
        ("Copies and memory", &[
            flag("explain-copies", "Say why each copy in the output is there, and what removes it",
                Switch(|c, on| c.explain_copies = on)),
            flag("memory-report", "Describe the output's buffers, copies and peak in a .json or .html FILE",
                Path(|c, path| c.reports.push(path))),
            flag("report-sizes", "Give the report these dynamic sizes; they fill each argument's from the left",
                Required("N,N,..", |c, sizes| {
                    let number = |size: &str| size.trim().parse::<u32>().map_err(|_| format!("'{size}' is not a size"));
                    c.report_sizes = sizes.split(',').map(|size| number(size).map(u64::from)).collect::<Result<_, _>>()?;
                    Ok(())
                })),
            flag("emit-c-header", "Write a header for C and C++ to FILE, with a plain function for each public one",
                Path(|c, path| c.header = Some(path))),
        ]),
        ("Testing", &[
            flag("prove", "Prove that the output does what the input does; with =strict, \"cannot tell\" is an error",
                Optional("strict", |c, mode| match mode {
                    _ if cfg!(not(feature = "prove")) => Err("needs the `prove` feature of tenbuf".into()),
                    "" | "strict" => set(&mut c.prove, mode == "strict"),
                    _ => Err(format!("expected 'strict' or nothing, not '{mode}'")),
                })),
            flag("split-input-file", "Treat the parts between markers (// -----) as separate inputs",
                Optional("MARKER", |c, m| set(&mut c.split_marker, if m.is_empty() { SPLIT_MARKER } else { m }))),
            flag("output-split-marker", "Join the parts' outputs with another marker",
                Required("MARKER", |c, marker| set(&mut c.output_marker, marker))),
            flag("verify-diagnostics", "Check messages against `expected-error {{..}}` comments",
                Optional("only-expected", |c, mode| set(&mut c.verify_diagnostics, Strictness::parse(mode)?))),
            flag("verify-each", "Verify after each pass, not just the last; with =false, only the input",
                Switch(|c, on| c.verify_each = Some(on))),
        ]),
        ("Looking inside (on standard error; RUST_LOG=debug shows more)", &[
            flag("mlir-print-ir-before", "Print the IR before these passes",
                Required("PASS,..", |c, names| c.print_before.add(names))),
            flag("mlir-print-ir-after", "Print the IR after these passes",
                Required("PASS,..", |c, names| c.print_after.add(names))),
            flag("mlir-print-ir-before-all", "Print the IR before every pass", Switch(|c, on| c.print_before.all = on)),
            flag("mlir-print-ir-after-all", "Print the IR after every pass", Switch(|c, on| c.print_after.all = on)),
            flag("mlir-print-ir-after-failure", "Print the IR that a pass failed on",
                Switch(|c, on| c.print_after_failure = on)),
            flag("mlir-print-ir-after-change", "Skip the print after a pass that changed nothing",
                Switch(|c, on| c.print_only_changes = on)),
            flag("mlir-print-ir-module-scope", "Print the whole module around nested passes too",
                Switch(|c, on| c.print_whole_module = on)),
            flag("mlir-timing", "Report the time of each step", Switch(|c, on| c.timing = on)),
            flag("mlir-pass-statistics", "Report what the passes counted", Switch(|c, on| c.statistics = on)),
            flag("dump-pass-pipeline", "Print the pipeline before running it", Switch(|c, on| c.dump_pipeline = on)),
            flag("color", "Colour messages; by default only on a terminal, and unless NO_COLOR is set",
                Switch(|c, on| c.colour = Some(on))),
        ]),
        ("About this tool", &[
            flag("help", "Print this page", Ask(Query::Help)),
            flag("list-passes", "List the passes with all their options", Ask(Query::Passes)),
            flag("show-dialects", "List the dialects", Ask(Query::Dialects)),
            flag("version", "Print the version", Ask(Query::Version)),
        ]),
    ]
};

fn flags() -> impl Iterator<Item = &'static Flag> {
    FLAGS.iter().flat_map(|(_, flags)| *flags)
}

impl Command {
    /// Reads the arguments that follow the program's name, `tool`.
    pub fn parse(tool: &str, args: impl Iterator<Item = OsString>) -> Result<Self, String> {
        let mut command = Self::default();
        let mut arguments = Arguments::new(args);
        while let Some(argument) = arguments.next() {
            match argument? {
                Argument::Flag(given) => command.read_flag(tool, &given, &mut arguments)?,
                Argument::File(path) => {
                    if let Some(first) = command.input.replace(path.clone()) {
                        return Err(format!(
                            "more than one input file: '{}' and '{}'",
                            first.display(),
                            path.display()
                        ));
                    }
                }
            }
        }
        if let Some(text) = command.pipeline_text.take() {
            if !command.pipeline.is_empty() {
                return Err("'--pass-pipeline' option can't be used with individual pass options".into());
            }
            command.pipeline = Pipeline::parse(&text).map_err(|error| match error {
                PipelineError::UnknownPass(name) if is_upstream_pass(&name) => use_a_pipe(tool, &name),
                error => format!("--pass-pipeline: {error}"),
            })?;
        }
        command.reports.iter().try_for_each(|path| report_format(path).map(drop))?;
        if command.reports.is_empty() && !command.report_sizes.is_empty() {
            return Err("--report-sizes needs a --memory-report".into());
        }
        let reports = command.reports.iter().map(|path| (path, "--memory-report"));
        for (path, flag) in reports.chain(command.header.iter().map(|path| (path, "--emit-c-header"))) {
            if command.output.as_ref().is_some_and(|output| super::output::is_same_file(output, path)) {
                return Err(format!("'{}' is given to both -o and {flag}", path.display()));
            }
        }
        command.input.take_if(|path| path.as_os_str() == "-");
        command.output.take_if(|path| path.as_os_str() == "-");
        Ok(command)
    }

    /// The line between the outputs of a split input.
    pub fn output_marker(&self) -> &str {
        self.output_marker.as_deref().unwrap_or(SPLIT_MARKER)
    }

    fn read_flag(&mut self, tool: &str, given: &GivenFlag, rest: &mut Arguments) -> Result<(), String> {
        let name = if given.name() == "p" { "pass-pipeline" } else { given.name() };
        let attached = given.attached_value().unwrap_or("");
        let Some(flag) = flags().find(|flag| flag.name == name) else {
            return self.pipeline.push(name, attached).map(drop).map_err(|error| match error {
                PipelineError::UnknownPass(_) => unknown_flag(tool, &given.text, name),
                error => error.to_string(),
            });
        };
        let mut required = || rest.required_value(given).ok_or("needs a value".to_string());
        let outcome = match flag.action {
            Action::Ask(query) => set(&mut self.query, query),
            Action::Switch(apply) => boolean(attached).map(|on| apply(self, on)),
            Action::Required(_, apply) => required().and_then(unicode).and_then(|value| apply(self, &value)),
            Action::Optional(_, apply) => apply(self, attached),
            Action::Path(apply) => required().map(|path| apply(self, path.into())),
        };
        outcome.map_err(|cause| format!("{}: {cause}", spelling(name)))
    }
}

/// How to write a report to `path`.
pub(super) fn report_format(path: &std::path::Path) -> Result<fn(&Report) -> String, String> {
    match path.extension().and_then(|it| it.to_str()).map(str::to_ascii_lowercase).as_deref() {
        Some("json") => Ok(Report::to_json),
        Some("html" | "htm") => Ok(Report::to_html),
        _ => Err(format!("--memory-report: '{}' must end in .json or .html", path.display())),
    }
}

fn boolean(value: &str) -> Result<bool, String> {
    match value {
        "" | "1" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err(format!("expected true or false, not '{value}'")),
    }
}

fn is_upstream_pass(name: &str) -> bool {
    name.starts_with("test-") || include_str!("upstream_passes.txt").lines().any(|pass| pass == name)
}

fn use_a_pipe(tool: &str, pass: &str) -> String {
    format!(
        "'{pass}' is a pass of mlir-opt that {tool} does not have; run it through a pipe, before or after:\n    \
         mlir-opt input.mlir --{pass} | {tool} ...\n    {tool} input.mlir ... | mlir-opt --{pass}"
    )
}

fn unknown_flag(tool: &str, arg: &str, name: &str) -> String {
    if name == "static-memory-planner-analysis" {
        return format!("'{name}' is a pass of a later mlir-opt; in {tool}, --plan-memory packs buffers into arenas");
    }
    if is_upstream_pass(name) {
        return use_a_pipe(tool, name);
    }
    if name == "emit-bytecode-version" {
        return format!(
            "{tool} writes only version 6; for another, use a pipe:\n    {tool} ... | mlir-opt --emit-bytecode {arg}"
        );
    }
    let known = flags().map(|flag| flag.name).chain(pass::passes().iter().map(|pass| pass.name));
    let owner = pass::passes().iter().find(|pass| pass.options.iter().any(|option| option.name == name));
    let hint = match (owner, closest(name, known)) {
        (Some(pass), _) => format!("it is an option of a pass: --{}=\"{}\"", pass.name, arg.trim_start_matches('-')),
        (None, Some(near)) => format!("did you mean '{}'?", spelling(near)),
        (None, None) => format!("see '{tool} --help'"),
    };
    format!("unknown command line argument '{arg}'; {hint}")
}
