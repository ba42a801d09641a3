//! Programs that random ones reach only once in many thousands.

use tenbuf_tests::{Configuration, check};

fn assert_right(text: &str, pipeline: &str) {
    check(text, &Configuration::new(pipeline, false)).unwrap_or_else(|report| panic!("{pipeline}: {report}"));
}

#[test]
fn a_parallel_call_does_not_copy_what_its_callee_ignores() {
    let text = "
func.func private @ignore(%t: tensor<2xi32>) {
  return
}
func.func @f(%t: tensor<4xi32>, %x: i32) -> tensor<4xi32> {
  %tail = tensor.extract_slice %t[2] [2] [1] : tensor<4xi32> to tensor<2xi32>
  %r = scf.forall (%i) in (4) shared_outs(%out = %t) -> tensor<4xi32> {
    func.call @ignore(%tail) : (tensor<2xi32>) -> ()
    %new = tensor.splat %x : tensor<1xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i] [1] [1] : tensor<1xi32> into tensor<4xi32>
    }
  }
  return %r : tensor<4xi32>
}";
    assert_right(text, "bufferization-pipeline");
    assert_right(
        text,
        "one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map}",
    );
}

#[test]
fn a_tile_that_a_loop_yields_survives_a_parallel_insertion() {
    let text = "
func.func @f(%a: tensor<2xi32>, %b: tensor<2xi32>, %x: i32) -> (tensor<2xi32>, tensor<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.forall (%i) in (2) shared_outs(%p = %a, %q = %b) -> (tensor<2xi32>, tensor<2xi32>) {
    %old = tensor.extract_slice %p[%i] [1] [1] : tensor<2xi32> to tensor<1xi32>
    %new = tensor.splat %x : tensor<1xi32>
    %carried = scf.for %j = %c0 to %c1 step %c1 iter_args(%it = %new) -> tensor<1xi32> {
      scf.yield %old : tensor<1xi32>
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %p[%i] [1] [1] : tensor<1xi32> into tensor<2xi32>
      tensor.parallel_insert_slice %carried into %q[%i] [1] [1] : tensor<1xi32> into tensor<2xi32>
    }
  }
  return %r#0, %r#1 : tensor<2xi32>, tensor<2xi32>
}";
    assert_right(text, "one-shot-bufferize{bufferize-function-boundaries copy-before-write}");
}

#[test]
fn a_caller_knows_what_an_unanalysed_loop_may_return() {
    let text = "
func.func private @second(%a: tensor<2xi32>, %b: tensor<2xi32>) -> tensor<2xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %c1 step %c1 iter_args(%it = %a) -> tensor<2xi32> {
    scf.yield %b : tensor<2xi32>
  }
  return %r : tensor<2xi32>
}
func.func @f(%a: tensor<2xi32>, %b: tensor<2xi32>, %x: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %r = func.call @second(%a, %b) : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %new = tensor.insert %x into %r[%c0] : tensor<2xi32>
  %is = tensor.extract %new[%c0] : tensor<2xi32>
  %was = tensor.extract %b[%c0] : tensor<2xi32>
  return %is, %was : i32, i32
}";
    assert_right(text, "one-shot-bufferize{bufferize-function-boundaries no-analysis-func-filter=second}");
}

#[test]
fn eliminating_an_empty_tensor_forces_no_write_to_a_kept_destination() {
    for (attributes, returned) in [("{bufferization.writable = false}", "%source"), ("", "%kept")] {
        let text = format!(
            "
func.func @f(%kept: tensor<4xi32> {attributes}, %source: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {{
  %empty = tensor.empty() : tensor<4xi32>
  %made = bufferization.materialize_in_destination %source in %empty : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %r = linalg.copy ins(%made : tensor<4xi32>) outs(%kept : tensor<4xi32>) -> tensor<4xi32>
  return %r, {returned} : tensor<4xi32>, tensor<4xi32>
}}"
        );
        assert_right(&text, "eliminate-empty-tensors,one-shot-bufferize{bufferize-function-boundaries}");
    }
}

#[test]
fn eliminating_an_empty_tensor_forces_no_write_over_a_kept_source() {
    let text = "
func.func @f(%source: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %a = tensor.empty() : tensor<4xi32>
  %b = tensor.empty() : tensor<4xi32>
  %kept = bufferization.materialize_in_destination %source in %a : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %r = bufferization.materialize_in_destination %kept in %b : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %r, %kept : tensor<4xi32>, tensor<4xi32>
}";
    assert_right(text, "eliminate-empty-tensors,one-shot-bufferize{bufferize-function-boundaries}");
}
