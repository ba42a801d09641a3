// FLAGS: --bufferization-pipeline=separate-views
// The second sum would be written through a reshaped view of the first.
func.func @f(%t: tensor<4xf32>, %k: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %e = tensor.empty() : tensor<4xf32>
  %a = linalg.add ins(%t, %t : tensor<4xf32>, tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32>
  %s = tensor.expand_shape %a [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
  %o = tensor.empty() : tensor<2x2xf32>
  %b = linalg.add ins(%s, %k : tensor<2x2xf32>, tensor<2x2xf32>) outs(%o : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %b : tensor<2x2xf32>
}
