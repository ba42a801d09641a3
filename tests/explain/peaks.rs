//! The peak of a report, beside that of a run.

use std::cell::Cell;

use serde_json::Value;
use tenbuf::interp::{RunOptions, run};
use tenbuf::ir::interfaces::Function;
use tenbuf_tests::proptest::sample::select;
use tenbuf_tests::{Programs, for_all};

use crate::{functions, list, opt};

const PIPELINES: &[&str] = &[
    "bufferization-pipeline",
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops},buffer-deallocation-pipeline",
];
/// With one of these, the report counts paths that a run may not take.
const CHOICES: [&str; 9] = [
    "scf.if",
    "cf.",
    "scf.index_switch",
    "arith.select",
    "scf.while",
    "scf.for",
    "scf.parallel",
    "affine.if",
    "affine.for",
];

/// `text` with a `@main` that calls `@entry` on ones; none if an argument cannot be a constant.
fn with_main(text: &str) -> Option<String> {
    let ir = tenbuf::parse("program", text).unwrap();
    let entry = Function::definitions(&ir, &[ir.root()]).into_iter().find(|it| it.name(&ir) == "entry")?;
    let (mut body, mut names) = (String::new(), Vec::new());
    for (index, ty) in entry.inputs(&ir).iter().enumerate() {
        let one = if ty.is_tensor() { "dense<1>" } else { "1" };
        body += &format!("%a{index} = arith.constant {one} : {ty}\n");
        names.push(format!("%a{index}"));
    }
    let types = |types: &[tenbuf::ir::Type]| types.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let call = format!(
        "\"func.call\"({}) {{callee = @entry}} : ({}) -> ({})",
        names.join(", "),
        types(entry.inputs(&ir)),
        types(entry.outputs(&ir))
    );
    let results =
        if entry.outputs(&ir).is_empty() { String::new() } else { format!("%r:{} = ", entry.outputs(&ir).len()) };
    Some(format!("{text}\nfunc.func @main() {{\n{body}{results}{call}\nreturn\n}}"))
        .filter(|it| tenbuf::parse("program", it).is_ok())
}

fn report_of(name: &str, flags: &str, text: &str) -> Value {
    functions(flags, text).unwrap().into_iter().find(|function| function["name"] == name).unwrap()
}

#[test]
fn the_reported_peak_is_that_of_a_run() {
    let exact = Cell::new(0);
    for_all((Programs::standard().up_to(6).strategy(), select(PIPELINES)), 300, |(program, pipeline)| {
        let Some(text) = with_main(program.text()) else { return Ok(()) };
        let output = tenbuf::run(&text, pipeline).unwrap();
        let flags = format!("'--pass-pipeline=builtin.module({pipeline})'");
        let Some(reported) = report_of("main", &flags, &text)["peak_bytes"].as_u64() else { return Ok(()) };
        let summary = run(&tenbuf::parse("output", &output).unwrap(), &RunOptions::default(), &mut Vec::new());
        let (measured, has_one_path) = (summary.stats.peak_bytes, !CHOICES.iter().any(|op| output.contains(op)));
        exact.set(exact.get() + usize::from(has_one_path && measured > 0));
        match summary.outcome {
            Ok(()) if reported == measured || (reported > measured && !has_one_path) => Ok(()),
            outcome => Err(format!("{reported} bytes are reported, and a run takes {measured}: {outcome:?}\n{output}")),
        }
    });
    assert!(exact.get() >= 30, "only {} programs had one path", exact.get());
}

#[test]
fn early_exits_do_not_add_up() {
    const T: &str = "tensor<64xf32>";
    let mut text = format!("func.func @f(%t0: {T}, %flag: i1) -> {T} {{\n");
    for (i, j) in (0..20).zip(1..) {
        text += &format!(
            "%e{j} = tensor.empty() : {T}\n%t{j} = linalg.add ins(%t{i}, %t0 : {T}, {T}) outs(%e{j} : {T}) -> {T}
             cf.cond_br %flag, ^next{j}, ^exit(%t{j} : {T})\n^next{j}:\n"
        );
    }
    text += &format!("cf.br ^exit(%t20 : {T})\n^exit(%r: {T}):\nreturn %r : {T}\n}}");
    let text = with_main(&text.replace("@f", "@entry").replace("f32", "i32")).unwrap();
    let output = tenbuf::parse("output", tenbuf::run(&text, PIPELINES[0]).unwrap()).unwrap();
    let measured = run(&output, &RunOptions::default(), &mut Vec::new()).stats.peak_bytes;
    assert_eq!(report_of("entry", "--bufferization-pipeline", &text)["peak_bytes"], measured);
}

const DYNAMIC: &str = "func.func @f(%x: tensor<?x?xf32>, %rows: index) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %height = tensor.dim %x, %c0 : tensor<?x?xf32>
  %width = tensor.dim %x, %c1 : tensor<?x?xf32>
  %empty = tensor.empty(%height, %width) : tensor<?x?xf32>
  %y = linalg.exp ins(%x : tensor<?x?xf32>) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}";

#[test]
fn given_sizes_fill_the_dimensions_and_repeat() {
    let peak =
        |sizes: &str| report_of("f", &format!("--bufferization-pipeline {sizes}"), DYNAMIC)["peak_bytes"].clone();
    assert_eq!([peak(""), peak("--report-sizes=3,5"), peak("--report-sizes=3")], [Value::Null, 60.into(), 36.into()]);
}

#[test]
fn dynamic_slots_at_one_offset_stay_apart() {
    const T: &str = "tensor<?x4xf32>";
    let mut text = format!(
        "func.func @f(%t0: {T}, %w: tensor<4x4xf32>, %x: f32) -> {T} {{\n%c0 = arith.constant 0 : index
         %rows = tensor.dim %t0, %c0 : {T}\n%empty = tensor.empty(%rows) : {T}\n%start = linalg.fill ins(%x : f32) outs(%empty : {T}) -> {T}\n"
    );
    for (i, j) in (0..7).zip(1..) {
        text += &format!("%t{j} = linalg.matmul ins(%t{i}, %w : {T}, tensor<4x4xf32>) outs(%start : {T}) -> {T}\n");
    }
    let function = report_of(
        "f",
        "--bufferization-pipeline=peak-tolerance=100 --report-sizes=100",
        &format!("{text}return %t7 : {T}\n}}"),
    );
    let slots = list(&function["buffers"]).iter().filter(|buffer| buffer["storage"] == "slot");
    assert_eq!(
        slots.map(|slot| slot["name"].as_str().unwrap()).collect::<Vec<_>>(),
        ["%t1", "%t2", "%t3", "%t4", "%t5", "%t6"]
    );
    assert_eq!(function["greatest_need"]["bytes"], 2 * 1600);
}

#[test]
fn advice_comes_from_a_trial() {
    let function = report_of("f", "--bufferization-pipeline --report-sizes=200", DYNAMIC);
    let advice = list(&function["peak_fixes"]).iter().find(|fix| fix["kind"] == "caller-outputs").unwrap();
    assert_eq!([&advice["peak_bytes_before"], &advice["peak_bytes_after"]], [160_000, 0]);
}

#[test]
fn a_failed_run_keeps_the_report_and_one_path_serves_one_output() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.json");
    std::fs::write(&path, "earlier").unwrap();
    let flags = |output: &str| {
        format!(
            "--bufferization-pipeline '--memory-report={}' -o '{}/{output}'",
            path.display(),
            folder.path().display()
        )
    };
    assert!(opt(&flags("./report.json"), DYNAMIC).unwrap_err().contains("report.json"));
    assert!(opt(&flags("missing/out.mlir"), DYNAMIC).unwrap_err().contains("cannot write"));
    assert!(opt(&flags("out.mlir"), "func.func").is_err());
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "earlier");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}
