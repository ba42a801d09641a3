// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 2
// The input dies here, but the op also reads it transposed, so it must not be overwritten.
func.func @symmetric(%a: tensor<3x3xi32>) -> tensor<3x3xi32> {
  %x = arith.muli %a, %a : tensor<3x3xi32>
  %empty = tensor.empty() : tensor<3x3xi32>
  %t = linalg.transpose ins(%x : tensor<3x3xi32>) outs(%empty : tensor<3x3xi32>) permutation = [1, 0]
  %r = arith.subi %x, %t : tensor<3x3xi32>
  return %r : tensor<3x3xi32>
}
