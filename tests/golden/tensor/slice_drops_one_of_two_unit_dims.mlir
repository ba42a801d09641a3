// FLAGS: --one-shot-bufferize=bufferize-function-boundaries --canonicalize
// With dynamic strides MLIR would drop the first unit dimension when it lowers a subview, so a cast drops the last.
func.func @keeps_the_first(%t: tensor<2x2x3xi32>) -> tensor<1x2xi32> {
  %s = tensor.extract_slice %t[0, 0, 2] [1, 2, 1] [1, 1, 1] : tensor<2x2x3xi32> to tensor<1x2xi32>
  return %s : tensor<1x2xi32>
}

// Here it would drop the right one.
func.func @keeps_the_last(%t: tensor<2x2x3xi32>) -> tensor<2x1xi32> {
  %s = tensor.extract_slice %t[0, 0, 2] [1, 2, 1] [1, 1, 1] : tensor<2x2x3xi32> to tensor<2x1xi32>
  return %s : tensor<2x1xi32>
}
