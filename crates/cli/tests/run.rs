//! `tenbuf-run` as its users meet it.

use std::io::Write;
use std::process::{Command, Stdio};

/// The exit status, and all that was written: standard output, then standard error.
fn run(args: &[&str], input: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tenbuf-run"));
    let mut child =
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The tool need not read its standard input.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let done = child.wait_with_output().unwrap();
    (done.status.code().unwrap(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

#[track_caller]
fn expect((status, text): (i32, String), wanted: i32, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
    assert_eq!(status, wanted, "{text}");
}

/// A module whose `body` starts on line 7.
fn main_with(body: &str) -> String {
    format!(
        "memref.global constant @fixed : memref<2xi32> = dense<[1, 2]>
func.func @main() {{
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %x = arith.constant 7 : i32
  %m = memref.alloc() : memref<2xi32>
{body}
  return
}}"
    )
}

const FREE: &str = "memref.dealloc %m : memref<2xi32>";
const LOAD: &str = "%y = memref.load %m[%c0] : memref<2xi32>";
const STORE: &str = "memref.store %x, %m[%c0] : memref<2xi32>";

#[test]
fn each_fault_names_the_op_and_the_allocation() {
    let constant = "%g = memref.get_global @fixed : memref<2xi32>";
    let cases = [
        (format!("{FREE}\n{LOAD}"), ["<stdin>:8:", "use after free", "<stdin>:6:"]),
        (format!("{FREE}\n{FREE}"), ["<stdin>:8:", "double free", "<stdin>:6:"]),
        (format!("{constant}\n{}", FREE.replace("%m", "%g")), ["<stdin>:8:", "invalid free", "<stdin>:1:"]),
        (format!("{constant}\n{}", STORE.replace("%m", "%g")), ["<stdin>:8:", "writes to a constant", "<stdin>:1:"]),
        (String::new(), ["<stdin>:6:", "8 bytes that are never freed", "--allow-leaks"]),
        (LOAD.replace("%c0", "%c2"), ["<stdin>:7:", "out of bounds", "<stdin>:6:"]),
        (format!("{LOAD}\nvector.print %y : i32"), ["<stdin>:8:", "undefined value reach a print", "<stdin>:6:"]),
        (format!("scf.forall (%i) in (2) {{\n{STORE}\n}}"), ["<stdin>:8:", "(race)", "<stdin>:6:"]),
    ];
    for (body, parts) in cases {
        expect(run(&[], &main_with(&body)), 1, &parts);
    }
}

#[test]
fn threads_that_write_apart_do_not_race() {
    let body =
        format!("scf.forall (%i) in (2) {{\n{}\n}}\n{LOAD}\nvector.print %y : i32\n{FREE}", STORE.replace("%c0", "%i"));
    assert_eq!(run(&[], &main_with(&body)), (0, "7\n".into()));
}

#[test]
fn stats_count_real_bytes() {
    let body = format!("%n = bufferization.clone %m : memref<2xi32> to memref<2xi32>\n{FREE}");
    let parts = ["allocations: 2\n", "bytes copied: 8\n", "peak bytes: 16\n"];
    expect(run(&["--stats", "--allow-leaks"], &main_with(&body)), 0, &parts);
}

#[test]
fn limits_end_runaway_programs() {
    expect(run(&["--max-steps=1000"], "func.func @main() {\ncf.br ^a\n^a:\ncf.br ^a\n}"), 1, &["limit of 1000 steps"]);
    expect(
        run(&["--max-call-depth", "9"], &main_with("func.call @main() : () -> ()")),
        1,
        &["limit of 9 nested calls"],
    );
    let huge = main_with("%t = tensor.empty() : tensor<100000xi8>");
    expect(run(&["--max-memory=1M"], &huge), 1, &["limit of 1048576 bytes", "--max-memory"]);
}

#[test]
fn mistakes_are_named() {
    let unknown = main_with("\"toy.op\"() : () -> ()");
    expect(run(&["--allow-unregistered-dialect"], &unknown), 1, &["'toy.op' op has no semantics"]);
    expect(run(&["--entry=mian"], &main_with("")), 1, &["did you mean @main?"]);
    expect(run(&["--stat"], ""), 1, &["did you mean --stats?"]);
    expect(run(&["--max-steps=many"], ""), 1, &["'many' is not a valid number"]);
    expect(run(&["--compare", "-"], ""), 2, &["needs two files"]);
    expect(run(&["--compare", "missing.mlir", "-"], ""), 2, &["cannot open input file 'missing.mlir'"]);
}

#[test]
fn values_print_as_in_mlir() {
    let body = "%v = arith.constant dense<[[1.5, -2.0], [1.0e7, 0.25]]> : vector<2x2xf32>
        vector.print %v : vector<2x2xf32>
        %t = vector.transpose %v, [1, 0] : vector<2x2xf32> to vector<2x2xf32>
        %row = vector.extract %t[1] : vector<2xf32> from vector<2x2xf32>
        %sum = vector.reduction <add>, %row : vector<2xf32> into f32
        vector.print %sum : f32
        %n = arith.constant -2 : i32
        %q = arith.floordivsi %x, %n : i32
        vector.print %q : i32
        %b = arith.cmpi ult, %x, %n : i32
        vector.print %b : i1";
    assert_eq!(
        run(&["--allow-leaks"], &main_with(body)),
        (0, "( ( 1.5, -2 ), ( 1e+07, 0.25 ) )\n-1.75\n-4\n1\n".into())
    );
}

const BEFORE: &str = "func.func @f(%t: tensor<?xi32> {bufferization.writable = false}, %x: i32, %i: index) -> i32 {
  %new = tensor.insert %x into %t[%i] : tensor<?xi32>
  %old = tensor.extract %t[%i] : tensor<?xi32>
  return %old : i32
}";

fn compare(before: &str, after_body: &str) -> (i32, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, before).unwrap();
    let after = format!(
        "!m = memref<?xi32, strided<[?], offset: ?>>\nfunc.func @f(%t: !m, %x: i32, %i: index) -> i32 {{\n{after_body}\nreturn %old : i32\n}}"
    );
    run(&["--allow-unregistered-dialect", "--compare", file.path().to_str().unwrap(), "-"], &after)
}

#[test]
fn a_comparison_has_three_verdicts() {
    let (load, store) = ("%old = memref.load %t[%i] : !m", "memref.store %x, %t[%i] : !m");
    expect(compare(BEFORE, load), 0, &["@f: agree on 16 inputs"]);
    expect(compare(BEFORE, &format!("{store}\n{load}")), 1, &["@f: differ", "argument 1 = ", "result 0 is"]);
    expect(compare(BEFORE, &format!("{load}\n{store}")), 1, &["read-only argument 0"]);
    expect(compare(BEFORE, &format!("{load}\n%m = memref.alloc() : memref<i8>")), 1, &["never freed"]);
    let contiguous = "%c = memref.cast %t : !m to memref<?xi32>\n%old = memref.load %c[%i] : memref<?xi32>";
    expect(compare(BEFORE, contiguous), 1, &["with strides"]);
    expect(compare(BEFORE, "%old = \"toy.op\"() : () -> i32"), 2, &["cannot tell", "'toy.op' op has no semantics"]);
}

#[test]
fn no_valid_input_is_not_agreement() {
    let failing = BEFORE.replace("  return", "  %no = arith.constant false\n  cf.assert %no, \"never\"\n  return");
    expect(compare(&failing, "%old = memref.load %t[%i] : !m"), 2, &["none of the inputs"]);
    expect(
        compare(&BEFORE.replace("func @f", "func private @f"), "%old = memref.load %t[%i] : !m"),
        2,
        &["cannot tell"],
    );
}
