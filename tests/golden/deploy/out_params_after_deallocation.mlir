// FLAGS: --bufferization-pipeline --buffer-results-to-out-params=modify-public-functions
// The result is copied, and must then be freed.
func.func @f(%x: f32) -> tensor<4xf32> {
  %t = tensor.splat %x : tensor<2x2xf32>
  %flat = tensor.collapse_shape %t [[0, 1]] : tensor<2x2xf32> into tensor<4xf32>
  return %flat : tensor<4xf32>
}
