// FLAGS: --bufferization-pipeline
// The source is overwritten on request before the product reads the transpose, so the transpose must be made.
func.func @old_and_new(%a: tensor<2x2xi32>, %b: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %empty = tensor.empty() : tensor<2x2xi32>
  %t = linalg.transpose ins(%a : tensor<2x2xi32>) outs(%empty : tensor<2x2xi32>) permutation = [1, 0]
  %new = bufferization.materialize_in_destination %b in %a : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  %r = arith.muli %t, %new : tensor<2x2xi32>
  return %r : tensor<2x2xi32>
}
