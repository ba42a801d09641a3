// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// MAX-COPIES: 1
// Only the callee that writes its argument needs a copy of it.
func.func private @reads(%t: tensor<4xf32>, %i: index) -> f32 {
  %x = tensor.extract %t[%i] : tensor<4xf32>
  return %x : f32
}
func.func private @writes(%t: tensor<4xf32>, %i: index, %x: f32) -> tensor<4xf32> {
  %new = tensor.insert %x into %t[%i] : tensor<4xf32>
  return %new : tensor<4xf32>
}
func.func private @declared(tensor<4xf32> {bufferization.access = "read"})
func.func @f(%t: tensor<4xf32>, %i: index) -> (tensor<4xf32>, tensor<4xf32>) {
  %x = call @reads(%t, %i) : (tensor<4xf32>, index) -> f32
  call @declared(%t) : (tensor<4xf32>) -> ()
  %new = call @writes(%t, %i, %x) : (tensor<4xf32>, index, f32) -> tensor<4xf32>
  return %new, %t : tensor<4xf32>, tensor<4xf32>
}
