// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// MAX-COPIES: 1
// The stride of a unit dimension means nothing, so only the second collapse may meet a gap.
func.func @f(%a: tensor<1x1x16xf32>, %b: tensor<2x8xf32>) -> (tensor<16xf32>, tensor<16xf32>) {
  %x = tensor.collapse_shape %a [[0, 1, 2]] : tensor<1x1x16xf32> into tensor<16xf32>
  %y = tensor.collapse_shape %b [[0, 1]] : tensor<2x8xf32> into tensor<16xf32>
  return %x, %y : tensor<16xf32>, tensor<16xf32>
}
