// FLAGS: --bufferization-pipeline=donate-arguments
// MAX-COPIES: 0
// MAX-ALLOCS: 0
// The updated cache is the argument, so it is neither returned nor copied.
func.func @append(%cache: tensor<16x4xf32>, %k: tensor<4xf32>, %at: index) -> tensor<16x4xf32> {
  %row = arith.mulf %k, %k : tensor<4xf32>
  %new = tensor.insert_slice %row into %cache[%at, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<16x4xf32>
  return %new : tensor<16x4xf32>
}
