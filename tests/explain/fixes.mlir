// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// CAUSE: conflict
// FIX: recompute
// HELP: repeat the 'linalg.fill' of line 7, into a new 'tensor.empty', just before line 11
func.func @f(%x: f32, %i: index) -> (tensor<4xf32>, tensor<4xf32>) {
  %empty = tensor.empty() : tensor<4xf32>
  %filled = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  //+ %empty1 = tensor.empty() : tensor<4xf32>
  //+ %filled1 = linalg.fill ins(%x : f32) outs(%empty1 : tensor<4xf32>) -> tensor<4xf32>
  //+ %u = tensor.insert %x into %filled1[%i] : tensor<4xf32>
  %u = tensor.insert %x into %filled[%i] : tensor<4xf32> //-
  return %u, %filled : tensor<4xf32>, tensor<4xf32>
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// CAUSE: conflict
// FIX: read-first
// HELP: move the 'tensor.extract' of line 8 above line 7
func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> (tensor<4xf32>, f32) {
  //+ %old = tensor.extract %t[%i] : tensor<4xf32>
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  %old = tensor.extract %t[%i] : tensor<4xf32> //-
  return %u, %old : tensor<4xf32>, f32
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// CAUSE: read-only
// FIX: make-writable
// HELP: remove `bufferization.writable = false` from %t
func.func @f(%t: tensor<4xf32> {bufferization.writable = false}, %x: f32, %i: index) -> f32 { //-
//+ func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> f32 {
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  %y = tensor.extract %u[%i] : tensor<4xf32>
  return %y : f32
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// CAUSE: read-only
// FIX: make-writable
// HELP: add `writable` after `restrict` on line 6
func.func @f(%m: memref<4xf32>, %x: f32, %i: index) -> f32 {
  %t = bufferization.to_tensor %m restrict : memref<4xf32> to tensor<4xf32> //-
  //+ %t = bufferization.to_tensor %m restrict writable : memref<4xf32> to tensor<4xf32>
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  %y = tensor.extract %u[%i] : tensor<4xf32>
  return %y : f32
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// THEN: --one-shot-bufferize=bufferize-function-boundaries --cse --canonicalize
// CAUSE: insertion
// FIX: clean-up
// HELP: add --cse --canonicalize
func.func @f(%t: tensor<8xf32>, %x: f32) -> tensor<8xf32> {
  %part = tensor.extract_slice %t[2] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %filled = linalg.fill ins(%x : f32) outs(%part : tensor<4xf32>) -> tensor<4xf32>
  %u = tensor.insert_slice %filled into %t[2] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %u : tensor<8xf32>
}
// -----
// FLAGS: --one-shot-bufferize="bufferize-function-boundaries copy-before-write"
// THEN: --one-shot-bufferize="bufferize-function-boundaries copy-before-write copy-before-write=false"
// CAUSE: copy-before-write
// FIX: analyze
// HELP: add `copy-before-write=false`
func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> f32 {
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  %y = tensor.extract %u[%i] : tensor<4xf32>
  return %y : f32
}
// -----
// FLAGS: --one-shot-bufferize
// THEN: --one-shot-bufferize=bufferize-function-boundaries
// CAUSE: read-only
// FIX: function-boundaries
// HELP: add `bufferize-function-boundaries`
func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> f32 {
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  %y = tensor.extract %u[%i] : tensor<4xf32>
  return %y : f32
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// THEN: --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map"
// CAUSE: layout
// FIX: identity-layout
// HELP: add `function-boundary-type-conversion=identity-layout-map`
func.func @f(%t: tensor<2x2xf32>, %i: index) -> f32 {
  %flat = tensor.collapse_shape %t [[0, 1]] : tensor<2x2xf32> into tensor<4xf32>
  %y = tensor.extract %flat[%i] : tensor<4xf32>
  return %y : f32
}
// -----
// FLAGS: --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map"
// THEN: --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=infer-layout-map"
// CAUSE: layout
// FIX: dynamic-layout
// HELP: add `function-boundary-type-conversion=infer-layout-map`
func.func private @g(tensor<4xf32> {bufferization.access = "read"})
func.func @f(%t: tensor<8xf32>) {
  %part = tensor.extract_slice %t[0] [4] [2] : tensor<8xf32> to tensor<4xf32>
  call @g(%part) : (tensor<4xf32>) -> ()
  return
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries --cse --canonicalize
// THEN: --eliminate-empty-tensors --one-shot-bufferize=bufferize-function-boundaries --cse --canonicalize
// CAUSE: insertion
// FIX: eliminate-empty-tensors
// HELP: add --eliminate-empty-tensors before
func.func @f(%t: tensor<8xf32>, %x: f32) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %filled = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %u = tensor.insert_slice %filled into %t[2] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %u : tensor<8xf32>
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// THEN: --one-shot-bufferize="bufferize-function-boundaries analysis-heuristic=top-down"
// CAUSE: conflict
// FIX: top-down
// HELP: add `analysis-heuristic=top-down`
func.func @f(%t: tensor<8xf32>, %i: index) -> (f32, f32) {
  %part = tensor.extract_slice %t[2] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %first = tensor.extract %part[%i] : tensor<4xf32>
  %filled = linalg.fill ins(%first : f32) outs(%part : tensor<4xf32>) -> tensor<4xf32>
  %new = tensor.extract %filled[%i] : tensor<4xf32>
  %j = arith.fptoui %new : f32 to i32
  %k = arith.index_cast %j : i32 to index
  %old = tensor.extract %t[%k] : tensor<8xf32>
  return %old, %new : f32, f32
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries --buffer-deallocation-pipeline
// THEN: --one-shot-bufferize=bufferize-function-boundaries --drop-equivalent-buffer-results --buffer-deallocation-pipeline
// CAUSE: returned
// FIX: drop-results
// HELP: add --drop-equivalent-buffer-results before
func.func private @f(%t: tensor<4xf32>, %x: f32, %i: index) -> tensor<4xf32> {
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  return %u : tensor<4xf32>
}
// -----
// FLAGS: --one-shot-bufferize=bufferize-function-boundaries --buffer-deallocation-pipeline
// THEN: --one-shot-bufferize=bufferize-function-boundaries --buffer-deallocation-pipeline=private-function-dynamic-ownership
// CAUSE: returned
// FIX: dynamic-ownership
// HELP: add `private-function-dynamic-ownership`
func.func private @f() -> tensor<4xf32> {
  %c = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  return %c : tensor<4xf32>
}
// -----
// FLAGS: --one-shot-bufferize
// THEN: --bufferization-pipeline
// CAUSE: read-only
// FIX: pipeline
// HELP: use --bufferization-pipeline in place
func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> f32 {
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  %y = tensor.extract %u[%i] : tensor<4xf32>
  return %y : f32
}
// -----
// FLAGS: --bufferization-pipeline
// THEN: --bufferization-pipeline=donate-arguments
// CAUSE: returned
// FIX: donate-arguments
// HELP: add `donate-arguments`
func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> tensor<4xf32> {
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  return %u : tensor<4xf32>
}
