// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// MAX-COPIES: 1
// The old contents are read after the write in the first function only, so only it copies.
func.func @stale(%t: tensor<4xf32>, %i: index, %x: f32) -> (tensor<4xf32>, f32) {
  %new = tensor.insert %x into %t[%i] : tensor<4xf32>
  %old = tensor.extract %t[%i] : tensor<4xf32>
  return %new, %old : tensor<4xf32>, f32
}
func.func @fresh(%t: tensor<4xf32>, %i: index, %x: f32) -> (tensor<4xf32>, f32) {
  %old = tensor.extract %t[%i] : tensor<4xf32>
  %new = tensor.insert %x into %t[%i] : tensor<4xf32>
  return %new, %old : tensor<4xf32>, f32
}
