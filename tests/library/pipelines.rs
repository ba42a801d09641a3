//! `--bufferization-pipeline` and explanations, with options that only a caller in Rust can give.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tenbuf::Pipeline;
use tenbuf::bufferization::{BufferizationPipeline, Cause, OneShotBufferize, PipelineOptions, analyze, explain};
use tenbuf::dialects::linalg;
use tenbuf::ir::bufferize::{BufferizeOptions, Layout};
use tenbuf::ir::pass::{Observer, PassContext};
use tenbuf::ir::{Budget, PrintOptions};
use tenbuf_tests::{Programs, for_all};

use crate::assert_has;

const BOTH_RETURNED: &str = "
func.func @f(%t: tensor<4xf32>, %i: index, %x: f32) -> (tensor<4xf32>, tensor<4xf32>) {
  %old = tensor.insert %x into %t[%i] : tensor<4xf32>
  %y = arith.negf %x : f32
  %new = tensor.insert %y into %old[%i] : tensor<4xf32>
  return %old, %new : tensor<4xf32>, tensor<4xf32>
}";

/// The pipeline as `docs/pipeline.md` spells it out.
const STEPS: &str = "decompose-tensor-ops,canonicalize-tensor-values,read-through-rearrangements,\
    guard-tensor-updates,use-carried-tiles,\
    recompute-destinations,hoist-tensor-reads,compute-results-apart,overwrite-dying-inputs,compute-in-destination,\
    eliminate-empty-tensors{only-into-buffers},\
    one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map \
    allow-return-allocs-from-loops disjoint-windows exchange-loop-buffers nested-modules},\
    canonicalize,cse,remove-self-copies,canonicalize,remove-staging-buffers,drop-equivalent-buffer-results,\
    pool-dynamic-buffers,buffer-deallocation-pipeline{distinct-results},convert-bufferization-to-memref,\
    bound-loop-allocations,plan-memory{uncut-tolerance=20}";

#[test]
fn the_pipeline_is_its_steps() {
    for_all(Programs::wide().up_to(12).strategy(), 48, |program| {
        let [whole, steps] = ["bufferization-pipeline", STEPS].map(|it| tenbuf::run(program.text(), it).unwrap());
        if whole == steps { Ok(()) } else { Err(format!("the pipeline gives\n{whole}\nand its steps\n{steps}")) }
    });
}

/// Options whose copies are `linalg.copy`, and a count of the copies that they have made.
fn counting_options() -> (BufferizeOptions, Arc<AtomicUsize>) {
    let (mut options, count) = (BufferizeOptions::default(), Arc::new(AtomicUsize::new(0)));
    let counter = count.clone();
    options.function_boundaries = true;
    options.copy = Some(Arc::new(move |b, from, to| {
        counter.fetch_add(1, Ordering::Relaxed);
        linalg::copy(b, from, to);
        Ok(())
    }));
    (options, count)
}

#[test]
fn the_pipeline_keeps_the_hooks() {
    let options = PipelineOptions::from_one_shot(&counting_options().0);
    let (mut module, mut pipeline) = (tenbuf::parse("model.mlir", BOTH_RETURNED).unwrap(), Pipeline::new());
    pipeline.push_pass("bufferization-pipeline", BufferizationPipeline::new(options).unwrap());
    tenbuf::run_on(&mut module, &pipeline).unwrap();
    assert_has(&module.print(&PrintOptions::default()).to_string(), "linalg.copy");
}

struct Silent;

impl Observer for Silent {}

#[test]
fn the_trial_runs_of_an_explanation_keep_the_hooks() {
    let copies_made = |is_explained: bool| {
        let (options, count) = counting_options();
        let (mut module, mut pipeline) = (tenbuf::parse("model.mlir", BOTH_RETURNED).unwrap(), Pipeline::new());
        pipeline.push_pass("one-shot-bufferize", OneShotBufferize::new(options));
        match is_explained {
            true => drop(explain(&mut module, &pipeline, &mut PassContext::new(), &mut Silent).unwrap()),
            false => drop(tenbuf::run_on(&mut module, &pipeline).unwrap()),
        }
        count.load(Ordering::Relaxed)
    };
    assert!(copies_made(true) > copies_made(false));
}

#[test]
fn options_that_the_flag_refuses_are_refused() {
    let mut options = BufferizeOptions::default();
    options.unknown_layout = Layout::Infer;
    let (mut module, mut pipeline) = (tenbuf::parse("model.mlir", BOTH_RETURNED).unwrap(), Pipeline::new());
    pipeline.push_pass("one-shot-bufferize", OneShotBufferize::new(options));
    assert_has(&tenbuf::run_on(&mut module, &pipeline).unwrap_err().to_string(), "infer-layout-map");
}

#[test]
fn a_spent_budget_is_a_copy_that_says_so() {
    let text = "func.func @f(%t: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
      %part = tensor.extract_slice %t[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
      %filled = linalg.fill ins(%x : f32) outs(%part : tensor<2xf32>) -> tensor<2xf32>
      %whole = tensor.insert_slice %filled into %t[0] [2] [1] : tensor<2xf32> into tensor<4xf32>
      return %whole : tensor<4xf32>
    }";
    let (module, options) = (tenbuf::parse("model.mlir", text).unwrap(), counting_options().0);
    let causes = || -> Vec<Cause> {
        analyze(&module, module.root(), &options).unwrap().copies().map(|copy| copy.cause).collect()
    };
    assert!(causes().is_empty());
    assert!(Budget::capped(0, causes).iter().any(|cause| matches!(cause, Cause::TooComplex)));
}
