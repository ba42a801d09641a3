//! Pipelines and the flags that watch them, in a tool with passes of its own, as a third party would build it.

use std::process::ExitCode;

use tenbuf::ir::pass::{OptionDef, Pass, PassContext, PassDef, PassOptions, Pipeline};
use tenbuf::ir::{Diagnostic, Ir, Op, Result, register_pass};

use crate::Run;

const NESTED: &str = "module @top {\n  module @a {\n    module @deep {}\n  }\n  module @b {}\n}";

/// Remarks on which roots it was given.
struct Visit(String);

impl Pass for Visit {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let names: Vec<_> = roots.iter().map(|root| root.symbol_name(ir).unwrap().to_string()).collect();
        cx.emit(Diagnostic::remark(roots[0].loc(ir), format!("{} {}", self.0, names.join("+"))));
        cx.count("roots", roots.len() as u64);
        Ok(())
    }
}

/// Gives the first two nested symbols one name, which is invalid.
struct Clash;

impl Pass for Clash {
    fn run(&self, ir: &mut Ir, roots: &[Op], _: &mut PassContext) -> Result<()> {
        let symbols: Vec<_> = roots[0].children(ir).collect();
        ir.set_attr(symbols[1], "sym_name", symbols[0].attr(ir, "sym_name").unwrap());
        Ok(())
    }
}

fn visit(options: &PassOptions) -> Result<Box<dyn Pass>, String> {
    Ok(Box::new(Visit(options.text("tag").into())))
}

fn twice(_: &PassOptions) -> Result<Box<dyn Pass>, String> {
    Ok(Box::new(Pipeline::parse("visit{tag=1},visit{tag=2}")?))
}

const TAG: &[OptionDef] = &[OptionDef::text("tag", "-", "The first word of the remark")];
register_pass!(PassDef::new("visit", "Name the roots", visit).with_options(TAG));
register_pass!(PassDef::new("twice", "Name the roots twice", twice));
register_pass!(PassDef::new("clash", "Break the module", |_| Ok(Box::new(Clash))).anchored_on("builtin.module"));

fn opt(args: &[&str], input: &str) -> Run {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let status = tenbuf::opt_with(["my-opt"].iter().chain(args), &mut input.as_bytes(), &mut stdout, &mut stderr);
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: Some((status != ExitCode::SUCCESS).into()), stdout: text(stdout), stderr: text(stderr) }
}

fn visits(args: &[&str]) -> Vec<String> {
    let run = opt(args, NESTED);
    assert_eq!(run.status, Some(0), "{}", run.stderr);
    run.stderr.lines().filter_map(|line| Some(line.split_once(": remark: ")?.1.into())).collect()
}

#[test]
fn passes_run_in_the_order_given() {
    assert_eq!(visits(&["-visit=tag=x", "--twice", "--visit"]), ["x top", "1 top", "2 top", "- top"]);
}

#[test]
fn a_nested_pass_gets_all_its_roots_at_once() {
    let pipeline = "builtin.module( builtin.module(visit{tag='x, y'}, any(twice)), func.func(visit),\n visit )";
    assert_eq!(visits(&["--pass-pipeline", pipeline]), ["x, y a+b", "1 deep", "2 deep", "- top"]);
}

#[test]
fn mistakes_in_pipelines_are_explained() {
    let deep = format!("--pass-pipeline={}{}", "any(".repeat(100), ")".repeat(100));
    for (args, message) in [
        (&["--vissit"][..], "did you mean '--visit'?"),
        (&["--visit=tagg=1"], "did you mean 'tag'?"),
        (&["--tag=1"], "--visit=\"tag=1\""),
        (&["--pass-pipeline=builtin.module(vissit)"], "did you mean 'visit'?"),
        (&["--pass-pipeline=builtin.module(visit(tag=1))"], "does not refer to a registered pass"),
        (&["--pass-pipeline=builtin.module(visit{} twice)"], "expected ','"),
        (&["--pass-pipeline=builtin.module(func.func(clash))"], "restricted to 'builtin.module'"),
        (&["--pass-pipeline=builtin.module()", "--visit"], "can't be used with individual pass options"),
        (&["--mlir-print-ir-after=vissit"], "did you mean 'visit'?"),
        (&[deep.as_str()], "nest more than"),
    ] {
        opt(args, NESTED).fails_with(message);
    }
    let args = ["--allow-unregistered-dialect", "--pass-pipeline=builtin.module(my.op(visit))"];
    opt(&args, "\"my.op\"() : () -> ()").fails_with("IsolatedFromAbove");
}

#[test]
fn the_result_is_verified_unless_that_is_turned_off() {
    opt(&["--clash", "--visit"], NESTED).fails_with("--verify-each names the pass");
    opt(&["--clash", "--visit", "--verify-each"], NESTED).fails_with("before pass 'clash'");
    assert!(!opt(&["--clash", "--verify-each=false"], NESTED).output().contains("@b"));
    opt(&["--verify-each=false"], "module @a {}\nmodule @a {}").fails_with("redefinition of symbol");
}

#[test]
fn the_ir_is_printed_around_passes() {
    let dumps = |args: &[&str]| opt(args, NESTED).stderr.matches("IR Dump").count();
    assert_eq!(dumps(&["--twice", "--mlir-print-ir-before-all", "--mlir-print-ir-after-all"]), 4);
    assert_eq!(dumps(&["--twice", "--mlir-print-ir-before=clash"]), 0);
    let changes =
        ["--mlir-print-ir-after-all", "--mlir-print-ir-after-change", "--verify-each=0", "--visit", "--clash"];
    assert_eq!(dumps(&changes), 1);
    let run = opt(&["--pass-pipeline=any(any(visit))", "--mlir-print-ir-after", "visit"], NESTED);
    assert!(run.stderr.contains("// -----// IR Dump After VisitPass (visit) //----- //\nmodule @b {\n}\n"));
}

#[test]
fn reports_cover_the_passes() {
    let report = opt(&["--twice", "--mlir-timing", "--mlir-pass-statistics", "--dump-pass-pipeline"], NESTED).stderr;
    for part in ["builtin.module(twice)\n", "visit\n  (S) 2 roots\n", "%)  Parser\n", "%)  visit\n"] {
        assert!(report.contains(part), "no `{part}` in:\n{report}");
    }
    assert!(opt(&["--help"], "").output().contains("Name the roots twice"));
    assert!(opt(&["--list-passes"], "").output().contains("The first word of the remark (default: -)"));
}

#[test]
fn remarks_can_be_expected() {
    let input = "// expected-remark@below {{- m}}\nmodule @m {}";
    assert_eq!(opt(&["--visit", "--verify-diagnostics"], input).output(), crate::PRINTED);
}

#[test]
fn the_library_runs_the_same_passes() {
    let mut module = tenbuf::parse("nested.mlir", NESTED).unwrap();
    assert_eq!(tenbuf::run_on(&mut module, &Pipeline::parse("twice").unwrap()).unwrap().len(), 2);
    let error = tenbuf::run(NESTED, "clash").unwrap_err();
    assert!(error.to_string().starts_with("<input>:5:3: error: redefinition"), "{error}");
    assert!(tenbuf::run(NESTED, "vissit").unwrap_err().diagnostic().is_none());
}
