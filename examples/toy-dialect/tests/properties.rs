//! The dialect's ops among tenbuf's random programs, and in small programs through `toy-opt`.

use std::io::Write;
use std::process::{Command, Stdio};

use tenbuf_tests::{Configuration, Programs, Scope, Tensor, assert_bufferizes, check, check_round_trip, for_all};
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

/// A few bags that are updated, branched on and carried round a loop, and then all printed.
fn bags(s: &mut Scope) {
    let mut bags = vec![s.value("toy.new_bag : !toy.bag")];
    for _ in 0..=s.choose(5) {
        let [first, second] = [(); 2].map(|()| bags[s.choose(bags.len())].clone());
        let (amount, slot, inner, carried) = (s.scalar(), s.index(4), s.name('%'), s.name('%'));
        let add = |bag: &str| format!("toy.add {amount} to {bag}[{slot}] : !toy.bag -> !toy.bag");
        let op = match s.choose(4) {
            0 => add(&first),
            1 => format!(
                "scf.if {} -> !toy.bag {{ {inner} = {} scf.yield {inner} : !toy.bag }}
                 else {{ scf.yield {second} : !toy.bag }}",
                s.flag(),
                add(&first)
            ),
            choice => {
                let (zero, one, counter) = (s.constant(0), s.constant(1), s.name('%'));
                format!(
                    "scf.for {counter} = {zero} to {slot} step {one} iter_args({carried} = {first}) -> !toy.bag {{
                       {inner} = {} scf.yield {inner} : !toy.bag
                     }}",
                    add(if choice == 2 { &carried } else { &second })
                )
            }
        };
        bags.push(s.value(op));
    }
    for bag in bags {
        let slot = s.index(4);
        let count = s.value(format!("toy.get {bag}[{slot}] : !toy.bag"));
        s.line(format!("vector.print {count} : i32"));
    }
}

/// Work that reads a tensor, which is updated before the work is waited for.
fn later(s: &mut Scope) {
    let tensor = s.any_tensor();
    let (point, element, update, ty) = (s.point(&tensor), s.name('%'), s.scalar(), tensor.ty());
    let read = format!("{element} = tensor.extract {tensor}[{point}] : {ty}");
    let ticket = s.value(format!("toy.later {{ {read} vector.print {element} : i32 }}"));
    s.define(&tensor, format!("tensor.insert {update} into {tensor}[{point}] : {ty}"));
    s.line(format!("toy.redeem {ticket}"));
}

/// A buffer of the pool that meets one of `malloc`'s, or another of the pool's.
fn take(s: &mut Scope) {
    let other = ["memref.alloc", "toy.take"][s.choose(2)];
    let [first, second] = ["toy.take", other].map(|op| s.value(format!("{op}() : memref<i32>")));
    let (flag, number) = (s.flag(), s.scalar());
    let either = s.value(format!("arith.select {flag}, {first}, {second} : memref<i32>"));
    s.line(format!("memref.store {number}, {either}[] : memref<i32>"));
}

fn programs() -> Programs {
    Programs::standard()
        .with("rotate", 20, rotate)
        .with("abs", 20, abs)
        .with("head", 10, head)
        .with("repeat", 15, repeat)
        .with("bags", 10, bags)
        .with("later", 10, later)
}

#[test]
fn bufferization_keeps_the_meaning() {
    assert_bufferizes(&programs(), 100);
}

/// The interpreter lets `toy.give` free only what `toy.take` has made, and sees every leak.
#[test]
fn each_buffer_is_freed_by_its_own_allocator() {
    let one_shot = "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}";
    let pool = "replace-memory-ops{alloc-op=toy.take}";
    let pipelines = [
        format!("bufferization-pipeline,{pool},toy-require-pool"),
        format!("{one_shot},{pool},buffer-deallocation-pipeline,plan-memory"),
        format!(
            "{one_shot},{pool},func.func(promote-buffers-to-stack,buffer-loop-hoisting),buffer-deallocation-pipeline"
        ),
    ];
    let simple = Programs::standard().only(&["insert", "fill", "new", "generic", "extract-slice", "if", "for"]);
    for pipeline in pipelines {
        let configuration = Configuration::new(pipeline, true);
        for_all(simple.strategy(), 30, |program| check(program.text(), &configuration));
    }
    assert_bufferizes(&simple.with("take", 20, take), 40);
}

#[test]
fn a_bag_is_updated_in_place_through_a_call() {
    let text = "
        func.func private @add(%bag: !toy.bag, %x: i32, %i: index) -> !toy.bag {
          %sum = toy.add %x to %bag[%i] : !toy.bag -> !toy.bag
          return %sum : !toy.bag
        }
        func.func @f(%x: i32, %i: index) -> (i32, i32) {
          %new = toy.new_bag : !toy.bag
          %once = call @add(%new, %x, %i) : (!toy.bag, i32, index) -> !toy.bag
          %twice = call @add(%once, %x, %i) : (!toy.bag, i32, index) -> !toy.bag
          %a = toy.get %once[%i] : !toy.bag
          %b = toy.get %twice[%i] : !toy.bag
          return %a, %b : i32, i32
        }";
    let output = tenbuf::run(text, "bufferization-pipeline").unwrap();
    assert!(!output.contains("!toy.bag") && output.matches("toy.pour").count() == 1, "{output}");
    for pipeline in ["bufferization-pipeline", tenbuf::DEFAULT_PIPELINE] {
        check(text, &Configuration::new(pipeline, true)).unwrap();
    }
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
