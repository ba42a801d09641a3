//! The dialect's ops among tenbuf's random programs, and in small programs through `toy-opt`.

use std::io::Write;
use std::process::{Command, Stdio};

use tenbuf_tests::{Programs, Scope, Tensor, assert_bufferizes, check_round_trip, for_all};
use toy_dialect as _;

fn rotate(s: &mut Scope) {
    let source = s.any_tensor();
    let (dest, shift, ty) = (s.destination(&source), s.choose(3), source.ty());
    s.define(&dest, format!("toy.rotate {source} by #toy.shift<{shift}> into {dest} : ({ty}, {ty}) -> {ty}"));
}

fn abs(s: &mut Scope) {
    let source = s.any_tensor();
    let (dest, ty) = (s.destination(&source), source.ty());
    match s.one_in(3) {
        true => s.define(&source, format!("math.absi {source} : {ty}")),
        false => s.define(&dest, format!("toy.abs {source} into {dest} : ({ty}, {ty}) -> {ty}")),
    };
}

fn head(s: &mut Scope) {
    let source = s.any_tensor();
    let head = Tensor::shaped(&vec![2; source.sizes().len()], false);
    s.define(&head, format!("toy.head {source} : {} to {}", source.ty(), head.ty()));
}

fn repeat(s: &mut Scope) {
    let (inits, trips) = (s.some_tensors(), s.index(4));
    let count = s.value(format!("toy.count {trips}"));
    let [arguments, results] = [(); 2].map(|()| inits.iter().map(|init| s.named(init)).collect::<Vec<_>>());
    let list =
        |tensors: &[Tensor], show: fn(&Tensor) -> String| tensors.iter().map(show).collect::<Vec<_>>().join(", ");
    let (names, types) = (|tensors| list(tensors, Tensor::to_string), list(&inits, Tensor::ty));
    s.line(format!("{} = toy.repeat {count}({}) : ({types}) -> ({types}) {{", names(&results), names(&inits)));
    s.line(format!("^body({}):", list(&arguments, |it| format!("{it}: {}", it.ty()))));
    s.region(&arguments, false, |s| s.finish("toy.yield", &inits));
    s.line("}");
    s.offer(&results);
}

fn programs() -> Programs {
    Programs::standard()
        .with("rotate", 20, rotate)
        .with("abs", 20, abs)
        .with("head", 10, head)
        .with("repeat", 15, repeat)
}

#[test]
fn bufferization_keeps_the_meaning() {
    assert_bufferizes(&programs(), 100);
}

/// Custom and generic forms alike.
#[test]
fn the_syntax_round_trips() {
    tenbuf::ir::registry::check_declarations();
    for_all(programs().strategy(), 50, |program| check_round_trip(program.text()));
}

/// The standard output and standard error of `toy-opt` on a function of `%t`, a tensor of the type `!t`.
fn toy_opt(flags: &[&str], body: &str) -> (String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_toy-opt"));
    let mut tool =
        command.args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let text = format!("!t = tensor<64xi32>\nfunc.func @f(%t: !t, %i: index) -> !t {{\n{body}\n}}");
    tool.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let done = tool.wait_with_output().unwrap();
    let [output, errors] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(done.status.success(), "{errors}");
    (output, errors)
}

#[test]
fn a_loop_works_in_place() {
    let body = "
        %n = toy.count %i
        %r = toy.repeat %n(%t) : (!t) -> !t {
        ^body(%x: !t):
          %y = toy.abs %x into %x : (!t, !t) -> !t
          toy.yield %y : !t
        }
        return %r : !t";
    let (output, _) = toy_opt(&["--one-shot-bufferize=bufferize-function-boundaries"], body);
    assert!(!output.contains("tensor") && !output.contains("memref.alloc"), "{output}");
}

#[test]
fn temporaries_are_planned_and_freed() {
    let step = |to: usize| {
        let rotation = format!("toy.rotate %t{} by #toy.shift<1> into %e{to} : (!t, !t) -> !t", to - 1);
        format!("%e{to} = tensor.empty() : !t\n%t{to} = {rotation}\n")
    };
    let chain: String = (1..=8).map(step).collect();
    let (output, _) =
        toy_opt(&["--bufferization-pipeline"], &format!("%t0 = toy.head %t : !t to !t\n{chain}return %t8 : !t"));
    let [allocations, frees] = ["memref.alloc", "memref.dealloc"].map(|op| output.matches(op).count());
    assert!(allocations <= 3 && frees == allocations - 1, "{output}");
}

#[test]
fn a_copy_is_explained() {
    let body = "
        %n = toy.count %i
        %r = toy.repeat %n(%t) : (!t) -> !t {
        ^body(%x: !t):
          %y = toy.rotate %t by #toy.shift<1> into %x : (!t, !t) -> !t
          toy.yield %y : !t
        }
        return %r : !t";
    let (_, remarks) = toy_opt(&["--one-shot-bufferize=bufferize-function-boundaries", "--explain-copies"], body);
    assert!(remarks.contains("remark: copy of %t") && remarks.contains("%t is still needed here"), "{remarks}");
}
