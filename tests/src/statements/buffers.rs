//! Memref code, and the ops at which it meets tensors. Each keeps the promises of `docs/semantics.md`.

use super::tensors::insert;
use crate::{Scope, Tensor};

const BUFFER: &str = "memref<4xi32>";
const TENSOR: &str = "tensor<4xi32>";
const ANY_LAYOUT: &str = "memref<4xi32, strided<[?], offset: ?>>";

fn row() -> Tensor {
    Tensor::shaped(&[4], false)
}

/// Prints the first four elements of `buffer`.
fn show(s: &mut Scope, buffer: &str, ty: &str) {
    let (zero, padding) = (s.constant(0), s.value("arith.constant -1 : i32"));
    let read = s.value(format!("vector.transfer_read {buffer}[{zero}], {padding} : {ty}, vector<4xi32>"));
    s.line(format_args!("vector.print {read} : vector<4xi32>"));
}

/// Changes one of the first two elements of `buffer`.
fn store(s: &mut Scope, buffer: &str, ty: &str) {
    let (scalar, at) = (s.scalar(), s.index(2));
    s.line(format_args!("memref.store {scalar}, {buffer}[{at}] : {ty}"));
}

/// Copies some tensor into `buffer`.
fn materialize(s: &mut Scope, buffer: &str) {
    let source = s.like(&row());
    s.line(format_args!(
        "bufferization.materialize_in_destination {source} in writable {buffer} : ({TENSOR}, {BUFFER}) -> ()"
    ));
}

/// A new buffer that holds some tensor. Nothing frees it.
fn filled(s: &mut Scope) -> String {
    let buffer = s.value(format!("memref.alloc() : {BUFFER}"));
    materialize(s, &buffer);
    buffer
}

/// Writes a few statements that end in the block where they start, so that a free after them is always reached.
fn straight_statements(s: &mut Scope) {
    let may_branch = std::mem::replace(&mut s.frame.may_branch, false);
    let results = s.frame.results.take();
    s.statements();
    (s.frame.may_branch, s.frame.results) = (may_branch, results);
}

pub(super) fn to_tensor(s: &mut Scope) {
    let buffer = filled(s);
    let is_writable = s.one_in(2);
    let promises = if is_writable { "restrict writable" } else { "restrict" };
    s.define(&row(), format!("bufferization.to_tensor {buffer} {promises} : {BUFFER} to {TENSOR}"));
    if !is_writable {
        s.statements();
        show(s, &buffer, BUFFER);
    }
}

pub(super) fn to_buffer(s: &mut Scope) {
    let source = s.like(&row());
    let is_read_only = !s.one_in(3);
    let promise = if is_read_only { "read_only" } else { "" };
    let buffer = s.value(format!("bufferization.to_buffer {source} {promise} : {TENSOR} to {ANY_LAYOUT}"));
    s.statements();
    if !is_read_only {
        store(s, &buffer, ANY_LAYOUT);
    }
    show(s, &buffer, ANY_LAYOUT);
}

/// Computes a tensor, reads a buffer, and only then puts the tensor into that buffer.
pub(super) fn late_materialization(s: &mut Scope) {
    let (buffer, scalar) = (filled(s), s.scalar());
    let dest = s.value(format!("bufferization.to_tensor {buffer} restrict writable : {BUFFER} to {TENSOR}"));
    let empty = s.value(format!("tensor.empty() : {TENSOR}"));
    let source = s.value(format!("linalg.fill ins({scalar} : i32) outs({empty} : {TENSOR}) -> {TENSOR}"));
    show(s, &buffer, BUFFER);
    let signature = format!("({TENSOR}, {TENSOR}) -> {TENSOR}");
    s.define(&row(), format!("bufferization.materialize_in_destination {source} in {dest} : {signature}"));
}

/// A buffer with a view, which the program may free itself or have a callee free.
pub(super) fn scratch(s: &mut Scope) {
    const VIEW: &str = "memref<2xi32, strided<[3]>>";
    let buffer = filled(s);
    let view = s.value(format!("memref.subview {buffer}[0] [2] [3] : {BUFFER} to {VIEW}"));
    straight_statements(s);
    store(s, &view, VIEW);
    let clone = s.value(format!("bufferization.clone {view} : {VIEW} to memref<2xi32>"));
    store(s, &view, VIEW);
    show(s, &clone, "memref<2xi32>");
    show(s, &buffer, BUFFER);
    match s.choose(3) {
        0 => {}
        1 => s.line(format_args!("memref.dealloc {buffer} : {BUFFER}")),
        _ => {
            s.declare(&format!(
                "func.func private @consume(%m: {BUFFER}) {{\n  memref.dealloc %m : {BUFFER}\n  return\n}}\n"
            ));
            s.line(format_args!("func.call @consume({buffer}) : ({BUFFER}) -> ()"));
        }
    }
}

pub(super) fn stack(s: &mut Scope) {
    s.line("memref.alloca_scope {");
    s.region(&[], false, |s| {
        let buffer = s.value(format!("memref.alloca() : {BUFFER}"));
        materialize(s, &buffer);
        show(s, &buffer, BUFFER);
    });
    s.line("}");
}

pub(super) fn realloc(s: &mut Scope) {
    let (old, more, four) = (filled(s), s.index(2), s.constant(4));
    let size = s.value(format!("arith.addi {four}, {more} : index"));
    let new = s.value(format!("memref.realloc {old}({size}) : {BUFFER} to memref<?xi32>"));
    straight_statements(s);
    show(s, &new, "memref<?xi32>");
    if s.one_in(2) {
        s.line(format_args!("memref.dealloc {new} : memref<?xi32>"));
    }
}

/// A loop that carries a buffer, and may replace it by a view that does not start where its allocation does.
pub(super) fn carried_view(s: &mut Scope) {
    let (first, flag, trips) = (filled(s), s.flag(), s.index(3));
    let [zero, one, shift] = [0, 1, 16].map(|value| s.constant(value));
    let last = s.value(format!(
        "scf.for %i = {zero} to {trips} step {one} iter_args(%old = {first}) -> {BUFFER} {{
           %bytes = memref.alloc() : memref<32xi8>
           %view = memref.view %bytes[{shift}][] : memref<32xi8> to {BUFFER}
           linalg.add ins(%old, %old : {BUFFER}, {BUFFER}) outs(%view : {BUFFER})
           %next = arith.select {flag}, %view, %old : {BUFFER}
           scf.yield %next : {BUFFER}
         }}"
    ));
    s.statements();
    if !s.frame.may_branch || s.one_in(2) {
        return show(s, &last, BUFFER);
    }
    // It goes on through a branch, and so does what is known of its shift.
    let (join, joined) = (s.name('^'), s.name('%'));
    s.line(format_args!("cf.cond_br {flag}, {join}({last} : {BUFFER}), {join}({first} : {BUFFER})"));
    s.line(format_args!("{join}({joined}: {BUFFER}):"));
    show(s, &joined, BUFFER);
}

/// A buffer that is reached only through another, in which it is stored.
pub(super) fn stored(s: &mut Scope) {
    let ty = format!("memref<1x{BUFFER}>");
    let (container, item, zero) = (s.value(format!("memref.alloc() : {ty}")), filled(s), s.constant(0));
    s.line(format_args!("memref.store {item}, {container}[{zero}] : {ty}"));
    straight_statements(s);
    let loaded = s.value(format!("memref.load {container}[{zero}] : {ty}"));
    show(s, &loaded, BUFFER);
    if s.one_in(2) {
        s.line(format_args!("memref.dealloc {item} : {BUFFER}"));
    }
}

pub(super) fn distinct_objects(s: &mut Scope) {
    let (buffers, [first, second]) = ([filled(s), filled(s)], [s.name('%'), s.name('%')]);
    s.line(format_args!("{first}, {second} = memref.distinct_objects {} : {BUFFER}, {BUFFER}", buffers.join(", ")));
    s.statements();
    store(s, &first, BUFFER);
    show(s, &first, BUFFER);
    show(s, &second, BUFFER);
}

/// A parallel loop over buffers, in which each run has a temporary of its own.
pub(super) fn parallel(s: &mut Scope) {
    let (buffer, scalar) = (filled(s), s.scalar());
    let [zero, one, four] = [0, 1, 4].map(|value| s.constant(value));
    let body = format!(
        "%own = memref.alloc() : memref<i32>
         %old = memref.load {buffer}[%i] : {BUFFER}
         memref.store %old, %own[] : memref<i32>
         %kept = memref.load %own[] : memref<i32>"
    );
    let sum = match s.one_in(2) {
        true => format!(
            "affine.parallel (%i) = (0) to (4) reduce (\"addi\") -> i32 {{\n{body}\naffine.yield %kept : i32\n}}"
        ),
        false => format!(
            "scf.parallel (%i) = ({zero}) to ({four}) step ({one}) init ({scalar}) -> i32 {{
               {body}
               scf.reduce(%kept : i32) {{
               ^bb0(%a: i32, %b: i32):
                 %sum = arith.addi %a, %b : i32
                 scf.reduce.return %sum : i32
               }}
             }}"
        ),
    };
    let sum = s.value(sum);
    s.line(format_args!("vector.print {sum} : i32"));
}

/// Loads a global, and then stores to it in a function that is called through a value.
pub(super) fn indirect_store(s: &mut Scope) {
    if !s.frame.is_sequential {
        return insert(s);
    }
    s.declare(
        "ml_program.global private mutable @shared(dense<[4, 3, 2, 1]> : tensor<4xi32>) : tensor<4xi32>
func.func private @set_shared(%x: i32) {
  %new = tensor.splat %x : tensor<4xi32>
  ml_program.global_store @shared = %new : tensor<4xi32>
  return
}\n",
    );
    s.declare("func.func private @apply(%f: (i32) -> (), %x: i32) {\n  func.call_indirect %f(%x) : (i32) -> ()\n  return\n}\n");
    let (callee, scalar) = (s.value("func.constant @set_shared : (i32) -> ()"), s.scalar());
    let loaded = s.value(format!("ml_program.global_load @shared : {TENSOR}"));
    if s.one_in(2) {
        s.line(format_args!("func.call_indirect {callee}({scalar}) : (i32) -> ()"));
    } else {
        s.line(format_args!("func.call @apply({callee}, {scalar}) : ((i32) -> (), i32) -> ()"));
    }
    let (at, element) = (s.index(4), s.name('%'));
    s.line(format_args!("{element} = tensor.extract {loaded}[{at}] : {TENSOR}\nvector.print {element} : i32"));
}

pub(super) fn constant_global(s: &mut Scope) {
    s.declare("ml_program.global private @table(dense<[5, 6, 7, 8]> : tensor<4xi32>) : tensor<4xi32>\n");
    s.define(&row(), format!("ml_program.global_load_const @table : {TENSOR}"));
}
