// FLAGS: --bufferization-pipeline
// MAX-ALLOCS: 1
// MAX-COPIES: 0
func.func @f(%x: tensor<?x8xf32>) -> tensor<?x10xf32> {
  %c0 = arith.constant 0 : index
  %z = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?x8xf32>
  %e = tensor.empty(%n) : tensor<?x8xf32>
  %a = linalg.exp ins(%x : tensor<?x8xf32>) outs(%e : tensor<?x8xf32>) -> tensor<?x8xf32>
  %m = tensor.dim %a, %c0 : tensor<?x8xf32>
  %e2 = tensor.empty(%m) : tensor<?x8xf32>
  %b = linalg.abs ins(%a : tensor<?x8xf32>) outs(%e2 : tensor<?x8xf32>) -> tensor<?x8xf32>
  %p = tensor.pad %b low[0, 1] high[0, 1] { ^bb0(%i: index, %j: index): tensor.yield %z : f32 } : tensor<?x8xf32> to tensor<?x10xf32>
  return %p : tensor<?x10xf32>
}
