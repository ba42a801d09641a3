//! Builders, queries and hooks.

use std::sync::Arc;

use tenbuf::bufferization::{Cause, OneShotBufferize, analyze};
use tenbuf::dialects::{arith, func, linalg, memref, tensor};
use tenbuf::ir::bufferize::{BufferizeOptions, identity_buffer_type};
use tenbuf::ir::{Attr, Builder, InsertPoint, Loc, PrintOptions, Type};
use tenbuf::{Error, Ir, Pipeline};

use crate::assert_has;

const READ_AFTER_WRITE: &str = "
func.func @f(%t: tensor<4xf32>, %i: index, %x: f32) -> (f32, f32) {
  %new = tensor.insert %x into %t[%i] : tensor<4xf32>
  %a = tensor.extract %t[%i] : tensor<4xf32>
  %b = tensor.extract %new[%i] : tensor<4xf32>
  return %a, %b : f32, f32
}";

fn with_options(text: &str, change: impl FnOnce(&mut BufferizeOptions)) -> Result<String, Error> {
    let mut options = BufferizeOptions::default();
    options.function_boundaries = true;
    change(&mut options);
    let mut module = tenbuf::parse("model.mlir", text)?;
    let mut pipeline = Pipeline::new();
    pipeline.push_pass("one-shot-bufferize", OneShotBufferize::new(options));
    tenbuf::run_on(&mut module, &pipeline)?;
    Ok(module.print(&PrintOptions::default()).to_string())
}

#[test]
fn one_call_goes_from_text_to_text() -> Result<(), Error> {
    let text = READ_AFTER_WRITE;
    let output = tenbuf::run(text, "bufferization-pipeline")?;
    assert!(!output.contains("tensor"), "{output}");
    Ok(())
}

#[test]
fn a_module_is_built_without_text() -> Result<(), Error> {
    let mut module = Ir::new();
    let (top, ty) = (InsertPoint::End(module.root().entry(&module, 0)), Type::tensor(&[4], Type::f32()));
    let b = &mut Builder::new(&mut module, top, Loc::UNKNOWN);
    let body = func::define(b, "set_first", &[ty, Type::f32()], &[ty], true).0.entry(b, 0);
    let (t, x) = (body.arguments(b)[0], body.arguments(b)[1]);
    let b = &mut b.inside(body);
    let zero = arith::index(b, 0);
    let updated = tensor::insert(b, x, t, &[zero]);
    func::ret(b, &[updated]);
    tenbuf::run_on(&mut module, &Pipeline::parse("bufferization-pipeline{donate-arguments}")?)?;
    assert_has(&module.print(&PrintOptions::default()).to_string(), "memref.store %arg1, %arg0[%c0] : memref<4xf32>");
    Ok(())
}

#[test]
fn the_analysis_is_queried_without_rewriting() -> Result<(), Box<dyn std::error::Error>> {
    let module = tenbuf::parse("model.mlir", READ_AFTER_WRITE)?;
    let mut options = BufferizeOptions::default();
    options.function_boundaries = true;
    let decisions = analyze(&module, module.root(), &options)?;
    let copied: Vec<_> = decisions.copies().map(|copy| copy.operand.owner(&module).name(&module)).collect();
    assert_eq!(copied, ["tensor.insert"]);
    let Some(Cause::Conflict { read, .. }) = decisions.copies().next().map(|copy| copy.cause) else { panic!() };
    assert!(read.owner(&module).is::<tensor::Extract>(&module) && decisions.copy_for(read).is_none());
    Ok(())
}

#[test]
fn hooks_allocate_and_copy() {
    let output = with_options(READ_AFTER_WRITE, |options| {
        options.allocate = Some(Arc::new(|b, ty, sizes| Ok(memref::alloca(b, ty, sizes, None))));
        options.copy = Some(Arc::new(|b, from, to| {
            linalg::copy(b, from, to);
            Ok(())
        }));
    });
    let output = output.unwrap();
    assert_has(&output, "memref.alloca()");
    assert_has(&output, "linalg.copy");
    assert!(!output.contains("memref.alloc()") && !output.contains("memref.copy"), "{output}");
}

#[test]
fn a_hook_that_fails_gives_a_located_error() {
    let refuse = |options: &mut BufferizeOptions| {
        options.allocate = Some(Arc::new(|b, _, _| Err(tenbuf::ir::Diagnostic::error(b.loc, "no heap here"))));
    };
    assert_has(
        &with_options(READ_AFTER_WRITE, refuse).unwrap_err().to_string(),
        "model.mlir:3:10: error: no heap here",
    );
}

#[test]
fn a_filter_leaves_ops_on_tensors() {
    let filter = |options: &mut BufferizeOptions| {
        options.op_filter = Some(Arc::new(|ir, op| !op.is::<tensor::Insert>(ir)));
    };
    let output = with_options(READ_AFTER_WRITE, filter).unwrap();
    assert_has(&output, "tensor.insert");
    assert!(!output.contains("tensor.extract"), "{output}");
}

#[test]
fn hooks_choose_memory_spaces_and_types() {
    let output = with_options(READ_AFTER_WRITE, |options| {
        options.default_memory_space = Some(Arc::new(|_| Some(Attr::i64(3))));
        options.convert_type = Some(Arc::new(identity_buffer_type));
    });
    let output = output.unwrap();
    assert_has(&output, "@f(%arg0: memref<4xf32, 3>,");
    assert_has(&output, "memref.alloc() {alignment = 64 : i64} : memref<4xf32, 3>");
}

#[test]
fn modules_and_errors_cross_threads() {
    let mut module = tenbuf::parse("model.mlir", READ_AFTER_WRITE).unwrap();
    let worker = std::thread::spawn(move || -> Result<Ir, Box<dyn std::error::Error + Send + Sync>> {
        tenbuf::run_on(&mut module, &Pipeline::parse(tenbuf::DEFAULT_PIPELINE)?)?;
        Ok(module)
    });
    let output = worker.join().unwrap().unwrap().print(&PrintOptions::default()).to_string();
    assert_eq!(output, tenbuf::bufferize(READ_AFTER_WRITE).unwrap());
}

#[test]
fn the_interfaces_of_the_tensor_passes_have_both_their_paths() {
    use std::any::TypeId;

    use tenbuf::dialects::bufferization as dialect;
    use tenbuf::ir::interfaces;

    macro_rules! assert_same {
        ($($name:ident),*) => { $(assert_eq!(TypeId::of::<dyn dialect::$name>(), TypeId::of::<dyn interfaces::$name>());)* };
    }
    assert_same!(EmptyTensor, Insertion, Decomposition, Uniform, Rearrangement, Indexing, TensorBuilder);
    assert_eq!(TypeId::of::<dialect::Tensors>(), TypeId::of::<interfaces::Tensors>());
}
