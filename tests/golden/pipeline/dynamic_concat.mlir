// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 1
// Parts of unknown size are computed in the interior of the padded whole.
func.func @dynconcat(%a: tensor<?x3xf32>, %b: tensor<?x3xf32>, %l: index) -> tensor<?x3xf32> {
  %z = arith.constant 0.0 : f32
  %x = arith.addf %a, %a : tensor<?x3xf32>
  %y = arith.mulf %b, %b : tensor<?x3xf32>
  %r = tensor.concat dim(0) %x, %y : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  %p = tensor.pad %r low[1, 0] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %z : f32
  } : tensor<?x3xf32> to tensor<?x3xf32>
  return %p : tensor<?x3xf32>
}
