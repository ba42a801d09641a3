//! `--prove` and `--check`, on programs far too large to run.

use std::process::ExitCode;

use tenbuf::ir::pass::{Pass, PassContext, PassDef};
use tenbuf::ir::{Ir, Op, register_pass};
use tenbuf::prove::{ProveOptions, Verdict, check, prove};

use crate::assert_has;

const TYPE: &str = "100000x100000xf32";

fn tensors() -> String {
    let ty = format!("tensor<{TYPE}>");
    format!(
        "func.func @f(%x: {ty}) -> {ty} {{
           %empty = tensor.empty() : {ty}
           %a = linalg.exp ins(%x : {ty}) outs(%empty : {ty}) -> {ty}
           %b = linalg.log ins(%x : {ty}) outs(%empty : {ty}) -> {ty}
           %sum = linalg.add ins(%a, %b : {ty}, {ty}) outs(%empty : {ty}) -> {ty}
           return %sum : {ty}
         }}"
    )
}

/// That program on buffers, with `%b` computed in the buffer `second`, and with `ending` before the return.
fn buffers(second: &str, ending: &str) -> String {
    let ty = format!("memref<{TYPE}>");
    format!(
        "func.func @f(%x: {ty}) -> {ty} {{
           %a = memref.alloc() : {ty}
           %b = memref.alloc() : {ty}
           linalg.exp ins(%x : {ty}) outs(%a : {ty})
           linalg.log ins(%x : {ty}) outs({second} : {ty})
           linalg.add ins(%a, {second} : {ty}, {ty}) outs(%a : {ty})
           {}
           return %a : {ty}
         }}",
        ending.replace(';', &format!(" : {ty}\n"))
    )
}

#[track_caller]
fn assert_verdict(after: &str, verdict: Verdict, words: &str) {
    let (before, after) = (tenbuf::parse("before", tensors()).unwrap(), tenbuf::parse("after", after).unwrap());
    let proof = prove(&before, &after, &ProveOptions::default());
    assert_eq!(proof.verdict(), verdict, "{proof}");
    assert_has(&proof.to_string(), words);
}

#[test]
fn a_right_output_is_proved() {
    assert_verdict(&buffers("%b", "memref.dealloc %b;"), Verdict::Proved, "@f: proved");
}

#[test]
fn a_stale_read_names_the_tensor_and_the_write() {
    let output = buffers("%a", "memref.dealloc %b;");
    assert_verdict(&output, Verdict::Wrong, "after:5:12: note: this write replaced it");
    assert_verdict(&output, Verdict::Wrong, "before:3:17: remark: it should see this tensor");
}

#[test]
fn faults_of_memory_need_no_first_program() {
    let faults = [
        ("", "never freed"),
        ("memref.dealloc %b; memref.dealloc %b;", "frees a buffer that has been freed"),
        ("memref.dealloc %b; memref.dealloc %a;", "reads a buffer that has been freed"),
        ("memref.dealloc %b; memref.dealloc %x;", "has not allocated"),
    ];
    for (ending, words) in faults {
        assert_verdict(&buffers("%b", ending), Verdict::Wrong, words);
        let proof = check(&tenbuf::parse("after", buffers("%b", ending)).unwrap(), &ProveOptions::default());
        assert_eq!(proof.verdict(), Verdict::Wrong, "{proof}");
    }
}

#[test]
fn a_race_is_never_proved() {
    let verdict = |index: &str| {
        let text = format!(
            "func.func @f(%m: memref<?xindex>, %n: index, %k: index) {{
               scf.forall (%i) in (%n) {{ memref.store %i, %m[{index}] : memref<?xindex> }}
               return
             }}"
        );
        check(&tenbuf::parse("after", text).unwrap(), &ProveOptions::default()).verdict()
    };
    assert_eq!([verdict("%i"), verdict("%k")], [Verdict::Proved, Verdict::Unknown]);
}

/// The status, output and messages of `tenbuf-opt`.
fn opt(flags: &[&str], input: &str) -> (ExitCode, String, String) {
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let status = tenbuf::opt_with(["tenbuf-opt"].iter().chain(flags), &mut input.as_bytes(), &mut output, &mut errors);
    (status, String::from_utf8(output).unwrap(), String::from_utf8(errors).unwrap())
}

#[test]
fn cannot_tell_is_a_warning_unless_the_proof_is_strict() {
    let (status, _, errors) = opt(&["--bufferization-pipeline", "--prove=strict"], &tensors());
    assert_eq!((status, errors.as_str()), (ExitCode::SUCCESS, ""));

    let unknown = "func.func @f() {\n  \"other.op\"() : () -> ()\n  return\n}";
    let (status, output, errors) = opt(&["--allow-unregistered-dialect", "--cse", "--prove"], unknown);
    assert!(status == ExitCode::SUCCESS && !output.is_empty());
    assert_has(&errors, "<stdin>:2:3: warning: cannot tell whether the output for @f is right: 'other.op' op");
    let (status, output, _) = opt(&["--allow-unregistered-dialect", "--cse", "--prove=strict"], unknown);
    assert!(status == ExitCode::FAILURE && output.is_empty());
}

#[test]
fn a_fault_names_its_pass_and_leaves_no_output() {
    let (status, output, errors) = opt(&["--cse", "--test-swap-operands", "--canonicalize", "--prove"], DIFFERENCE);
    assert!(status == ExitCode::FAILURE && output.is_empty());
    assert_has(&errors, "error: the pass 'test-swap-operands' makes @f wrong");
}

const DIFFERENCE: &str =
    "func.func @f(%a: i32, %b: i32) -> i32 {\n  %c = arith.subi %a, %b : i32\n  return %c : i32\n}";

/// A pass with a bug: it takes every subtraction to be commutative.
struct SwapOperands;
register_pass!(PassDef::new("test-swap-operands", "Swap the operands of subtractions", |_| Ok(Box::new(SwapOperands))));

impl Pass for SwapOperands {
    fn run(&self, ir: &mut Ir, _: &[Op], _: &mut PassContext) -> tenbuf::ir::Result<()> {
        for op in ir.root().walk(ir).filter(|op| op.name(ir) == "arith.subi").collect::<Vec<_>>() {
            let (first, second) = (op.operand(ir, 0), op.operand(ir, 1));
            ir.set_operand(op.slot(ir, 0), second);
            ir.set_operand(op.slot(ir, 1), first);
        }
        Ok(())
    }
}
