// FLAGS: --bufferization-pipeline="donate-marked preserve-arguments"
// The update is exported into an empty tensor, and is computed in the donated argument. The other is only read.
// MAX-ALLOCS: 0
// MAX-COPIES: 0
func.func @step(%w: tensor<4xf32> {tf.aliasing_output = 0 : i32}, %g: tensor<4xf32>) -> tensor<4xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %new = linalg.sub ins(%w, %g : tensor<4xf32>, tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32>
  return %new : tensor<4xf32>
}
