// FLAGS: --bufferization-pipeline
// MAX-COPIES: 1
// MAX-ALLOCS: 1
// A masked write to a tensor that must survive goes to a copy.
func.func @masked(%t: tensor<4xf32> {bufferization.writable = false}, %v: vector<4xf32>, %m: vector<4xi1>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %r = vector.mask %m { vector.transfer_write %v, %t[%c0] : vector<4xf32>, tensor<4xf32> } : vector<4xi1> -> tensor<4xf32>
  return %r : tensor<4xf32>
}
