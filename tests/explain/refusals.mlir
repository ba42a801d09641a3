// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// ERROR: Yield operand #0 is not equivalent
// NOTE: %b gets a buffer of its own
// HELP: pass `allow-return-allocs-from-loops`
// THEN: --one-shot-bufferize="bufferize-function-boundaries allow-return-allocs-from-loops"
func.func @f(%t: tensor<4xf32>, %x: f32, %start: index, %n: index, %step: index) -> tensor<4xf32> {
  %r = scf.for %i = %start to %n step %step iter_args(%a = %t) -> tensor<4xf32> {
    %b = tensor.splat %x : tensor<4xf32>
    scf.yield %b : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// ERROR: Yield operand #0 is not equivalent
// NOTE: %b gets a buffer of its own
// HELP: put the value back with bufferization.materialize_in_destination
func.func @f(%t: tensor<4xf32>, %x: f32, %start: index, %n: index, %step: index) -> tensor<4xf32> {
  %r = scf.for %i = %start to %n step %step iter_args(%a = %t) -> tensor<4xf32> {
    %b = tensor.splat %x : tensor<4xf32>
    scf.yield %b : tensor<4xf32> //-
    //+ %back = bufferization.materialize_in_destination %b in %a : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    //+ scf.yield %back : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
// -----
// FLAGS: --allow-unregistered-dialect --one-shot-bufferize=bufferize-function-boundaries
// ERROR: op was not bufferized
// NOTE: it is not a registered op
// HELP: pass `allow-unknown-ops`
// THEN: --allow-unregistered-dialect --one-shot-bufferize="bufferize-function-boundaries allow-unknown-ops"
func.func @f(%t: tensor<4xf32>) -> tensor<4xf32> {
  %u = "other.op"(%t) : (tensor<4xf32>) -> tensor<4xf32>
  return %u : tensor<4xf32>
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// ERROR: body must bufferize in-place
// NOTE: %t is still needed here
// HELP: a copy made before the mask
func.func @f(%t: tensor<4xf32>, %v: vector<4xf32>, %m: vector<4xi1>, %i: index) -> (tensor<4xf32>, tensor<4xf32>) {
  %u = vector.mask %m { vector.transfer_write %v, %t[%i] : vector<4xf32>, tensor<4xf32> } : vector<4xi1> -> tensor<4xf32> //-
  //+ %own = bufferization.alloc_tensor() copy(%t) : tensor<4xf32>
  //+ %u = vector.mask %m { vector.transfer_write %v, %own[%i] : vector<4xf32>, tensor<4xf32> } : vector<4xi1> -> tensor<4xf32>
  return %u, %t : tensor<4xf32>, tensor<4xf32>
}
// -----
// FLAGS: --one-shot-bufferize
// ERROR: would write to read-only buffer
// NOTE: %t is a read-only argument
// HELP: `bufferize-function-boundaries`
// THEN: --one-shot-bufferize=bufferize-function-boundaries
func.func @f(%s: tensor<4xf32>, %t: tensor<4xf32>, %i: index) -> f32 {
  %u = bufferization.materialize_in_destination %s in %t : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %y = tensor.extract %u[%i] : tensor<4xf32>
  return %y : f32
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// ERROR: cannot avoid RaW conflict
// NOTE: this write would destroy %t
// HELP: a copy made with bufferization.alloc_tensor
func.func @f(%s: tensor<4xf32>, %t: tensor<4xf32>, %i: index) -> f32 {
  //+ %saved = bufferization.alloc_tensor() copy(%t) : tensor<4xf32>
  %u = bufferization.materialize_in_destination %s in %t : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %y = tensor.extract %t[%i] : tensor<4xf32> //-
  //+ %y = tensor.extract %saved[%i] : tensor<4xf32>
  return %y : f32
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// ERROR: without `restrict`
// HELP: add `restrict`
func.func @f(%m: memref<4xf32>) -> tensor<4xf32> {
  %t = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32> //-
  //+ %t = bufferization.to_tensor %m restrict : memref<4xf32> to tensor<4xf32>
  return %t : tensor<4xf32>
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// ERROR: inconsistent memory space
// NOTE: this is in memory space 1
// HELP: copy one with bufferization.alloc_tensor
func.func @f(%c: i1, %t: tensor<4xf32>) -> tensor<4xf32> {
  %far = bufferization.alloc_tensor() {memory_space = 1 : i64} : tensor<4xf32>
  %r = arith.select %c, %t, %far : tensor<4xf32> //-
  //+ %near = bufferization.alloc_tensor() copy(%t) {memory_space = 1 : i64} : tensor<4xf32>
  //+ %r = arith.select %c, %near, %far : tensor<4xf32>
  return %r : tensor<4xf32>
}
// -----
// FLAGS: --one-shot-bufferize=must-infer-memory-space
// ERROR: could not infer memory space
// HELP: drop `must-infer-memory-space`
// THEN: --one-shot-bufferize
func.func @f(%x: f32, %i: index) -> f32 {
  %t = tensor.splat %x : tensor<4xf32>
  %y = tensor.extract %t[%i] : tensor<4xf32>
  return %y : f32
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// ERROR: cannot avoid RaW conflict
// HELP: cast it to a ranked type first
func.func @f(%t: tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %u = call @g(%t) : (tensor<*xf32>) -> tensor<*xf32> //-
  //+ %ranked = tensor.cast %t : tensor<*xf32> to tensor<4xf32>
  //+ %own = bufferization.alloc_tensor() copy(%ranked) : tensor<4xf32>
  //+ %unranked = tensor.cast %own : tensor<4xf32> to tensor<*xf32>
  //+ %u = call @g(%unranked) : (tensor<*xf32>) -> tensor<*xf32>
  return %u, %t : tensor<*xf32>, tensor<*xf32>
}
func.func private @g(%t: tensor<*xf32> {bufferization.access = "read-write"}) -> tensor<*xf32> {
  return %t : tensor<*xf32>
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// ERROR: global op must have a value
// HELP: give it `dense<..>` elements
ml_program.global public mutable @g : tensor<4xf32> //-
//+ ml_program.global private mutable @g(dense<0.0> : tensor<4xf32>) : tensor<4xf32>
// -----
// FLAGS: --ownership-based-buffer-deallocation
// ERROR: frees conditionally
// HELP: lower it with --bufferization-lower-deallocations
// THEN: --bufferization-lower-deallocations
func.func @f(%c: i1) {
  %m = memref.alloc() : memref<4xf32>
  bufferization.dealloc (%m : memref<4xf32>) if (%c)
  return
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// ERROR: op was not bufferized
// HELP: use --bufferization-pipeline
// THEN: --bufferization-pipeline
func.func @f(%t: tensor<4xf32>) -> tensor<4xi32> {
  %u = tensor.bitcast %t : tensor<4xf32> to tensor<4xi32>
  return %u : tensor<4xi32>
}
