// FLAGS: --bufferization-pipeline="outputs=caller workspace=caller max-size=4096"
// MAX-ALLOCS: 0
func.func @forward(%n: index, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %t = tensor.splat %x[%n] : tensor<?xf32>
  %u = linalg.abs ins(%t : tensor<?xf32>) outs(%t : tensor<?xf32>) -> tensor<?xf32>
  %y = tensor.extract %u[%c0] : tensor<?xf32>
  return %y : f32
}
