// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 0
// The result is computed in the buffer that it is to end in.
func.func @square(%a: tensor<4xf32>, %out: memref<4xf32>) {
  %0 = arith.mulf %a, %a : tensor<4xf32>
  bufferization.materialize_in_destination %0 in restrict writable %out : (tensor<4xf32>, memref<4xf32>) -> ()
  return
}
