// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 1
// Each part is computed in the whole, in the shape that it has before its reshape.
func.func @stacked(%a: tensor<6xf32>, %b: tensor<2x3x1xf32>) -> tensor<4x3xf32> {
  %0 = arith.addf %a, %a : tensor<6xf32>
  %top = tensor.expand_shape %0 [[0, 1]] output_shape [2, 3] : tensor<6xf32> into tensor<2x3xf32>
  %1 = arith.mulf %b, %b : tensor<2x3x1xf32>
  %bottom = tensor.collapse_shape %1 [[0], [1, 2]] : tensor<2x3x1xf32> into tensor<2x3xf32>
  %r = tensor.concat dim(0) %top, %bottom : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<4x3xf32>
  return %r : tensor<4x3xf32>
}
