// FLAGS: --bufferization-pipeline=outputs=caller
// MAX-COPIES: 0
// The sizes of the result are numbers, so its argument has a static type.
func.func @double(%x: tensor<4xf32>) -> tensor<?xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %sum = linalg.add ins(%x, %x : tensor<4xf32>, tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %open = tensor.cast %sum : tensor<4xf32> to tensor<?xf32>
  return %open : tensor<?xf32>
}
