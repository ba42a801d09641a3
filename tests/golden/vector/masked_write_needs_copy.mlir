// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// ERROR: 'vector.mask' op body must bufferize in-place
func.func @keeps_both(%t: tensor<4xf32>, %v: vector<4xf32>, %m: vector<4xi1>) -> (tensor<4xf32>, tensor<4xf32>) {
  %c0 = arith.constant 0 : index
  %w = vector.mask %m { vector.transfer_write %v, %t[%c0] : vector<4xf32>, tensor<4xf32> } : vector<4xi1> -> tensor<4xf32>
  return %t, %w : tensor<4xf32>, tensor<4xf32>
}
