//! Hooks and model methods that change how buffers are made, typed and owned.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tenbuf::bufferization::{BufferizationPipeline, OneShotBufferize, PipelineOptions};
use tenbuf::dialects::memref;
use tenbuf::ir::bufferize::*;
use tenbuf::ir::interfaces::Deallocation;
use tenbuf::ir::pass::Pass;
use tenbuf::ir::{OpState, PrintOptions, op, registry};

use crate::assert_has;

fn run(pass: impl Pass + 'static, text: &str) -> String {
    let (mut ir, mut pipeline) = (tenbuf::parse("input", text).unwrap(), tenbuf::Pipeline::new());
    pipeline.push_pass("pass", pass);
    tenbuf::run_on(&mut ir, &pipeline).unwrap();
    ir.print(&PrintOptions::default()).to_string()
}

#[test]
fn arenas_and_clones_come_from_the_hooks() {
    let mut options = PipelineOptions::default();
    options.bufferize.allocate = Some(Arc::new(|b, ty, sizes| {
        let mut state = OpState::new(registry::unregistered("pool.take"), b.loc);
        state.operands.extend(sizes.iter().copied());
        state.results.push(ty);
        Ok(b.insert(state).result(b, 0))
    }));
    options.bufferize.deallocate = Some(Arc::new(|b, buffer| {
        let mut state = OpState::new(registry::unregistered("pool.give"), b.loc);
        state.operands.push(buffer);
        b.insert(state);
        Ok(())
    }));
    options.bufferize.set_copy_op("linalg.copy").unwrap();
    let text = "
        !t = tensor<8x8xf32>
        func.func @f(%x: !t) -> (!t, !t) {
          %a = linalg.matmul ins(%x, %x : !t, !t) outs(%x : !t) -> !t
          %b = linalg.matmul ins(%a, %a : !t, !t) outs(%x : !t) -> !t
          %c = linalg.matmul ins(%a, %b : !t, !t) outs(%x : !t) -> !t
          return %c, %x : !t, !t
        }";
    let output = run(BufferizationPipeline::new(options).unwrap(), text);
    assert_has(&output, r#""pool.take"() : () -> memref<512xi8>"#);
    assert_eq!([output.matches("pool.take").count(), output.matches("pool.give").count()], [3, 1], "{output}");
    for op in ["memref.alloc", "memref.dealloc", "memref.copy", "bufferization.clone"] {
        assert!(!output.contains(op), "{output}");
    }
}

#[test]
fn the_type_converter_is_given_the_function() {
    let mut options = BufferizeOptions::default();
    options.function_boundaries = true;
    options.convert_boundary_type = Some(Arc::new(|ir, function, tensor, space| match function.attr(ir, "dense") {
        Some(_) => identity_buffer_type(tensor, space),
        None => dynamic_buffer_type(tensor, space),
    }));
    let text = "
        func.func private @kernel(tensor<4xf32>) attributes {dense}
        func.func @f(%t: tensor<4xf32>) {
          call @kernel(%t) : (tensor<4xf32>) -> ()
          return
        }";
    let output = run(OneShotBufferize::new(options), text);
    assert_has(&output, "@kernel(memref<4xf32>)");
    assert_has(&output, "@f(%arg0: memref<4xf32, strided<[?], offset: ?>>)");
}

op! {
    /// Keeps the first element, and zeroes the others.
    struct KeepFirst = "probe.keep_first" {
        operands: { dest: Shaped },
        results: { result: Optional(SameAs("dest")) },
        traits: [Reads("dest"), Writes("dest"), DestinationStyle("dest")],
        format: "$dest attr-dict `:` functional-type(operands, results)",
    }

    /// A new buffer, or one that a cache keeps.
    struct Fetch = "probe.fetch" {
        results: { buffer: AnyMemRef, is_new: I1 },
        traits: [SideEffect],
        format: "attr-dict `:` type($buffer)",
    }
}

static SEARCHES: AtomicUsize = AtomicUsize::new(0);

struct KeepFirstModel;
register_model!(Bufferizable: KeepFirstModel => KeepFirst);

impl Bufferizable for KeepFirstModel {
    fn access(&self, _: Use, cx: &dyn Analysis) -> Access {
        *cx.state(|_| {
            SEARCHES.fetch_add(1, Ordering::Relaxed);
            Access::ReadWrite
        })
    }

    fn copy_operand(&self, operand: Use, _: bool, rw: &mut BufferRewriter) -> Result<Option<Value>> {
        let old = rw.buffer_of(operand.get(rw))?;
        let new = rw.allocate_like(old, identity_buffer_type(old.ty(rw), None))?;
        let zero = tenbuf::dialects::arith::index(rw, 0);
        let first = memref::load(rw, old, &[zero]);
        memref::store(rw, first, new, &[zero]);
        Ok(Some(new))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        rw.rewrite_destination_style(op)
    }
}

#[test]
fn a_model_keeps_state_and_resolves_its_own_conflicts() {
    let text = "
        !t = tensor<4xf32>
        func.func @f(%t: !t) -> (!t, !t, !t) {
          %a = probe.keep_first %t : (!t) -> !t
          %b = probe.keep_first %t : (!t) -> !t
          return %t, %a, %b : !t, !t, !t
        }";
    let output = tenbuf::run(text, "one-shot-bufferize{bufferize-function-boundaries}").unwrap();
    assert_eq!([output.matches("memref.store").count(), output.matches("memref.copy").count()], [2, 0], "{output}");
    assert_eq!(SEARCHES.load(Ordering::Relaxed), 1);
}

struct FetchOwnership;
register_model!(Deallocation: FetchOwnership => Fetch);

impl Deallocation for FetchOwnership {
    fn ownership(&self, ir: &Ir, op: Op) -> Option<Vec<Value>> {
        Some(vec![Fetch(op).is_new(ir)])
    }
}

#[test]
fn an_op_says_at_run_time_who_owns_its_buffer() {
    let text = "func.func @f() {\n %buffer, %is_new = probe.fetch : memref<4xf32>\n return\n}";
    assert_has(&tenbuf::run(text, "buffer-deallocation-pipeline").unwrap(), "scf.if %0#1 {\n      memref.dealloc");
    assert_has(&tenbuf::run(text, "ownership-based-buffer-deallocation").unwrap(), "if (%0#1)");
}
