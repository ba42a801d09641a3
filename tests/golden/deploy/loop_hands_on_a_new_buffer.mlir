// FLAGS: --bufferization-pipeline="outputs=caller workspace=caller"
// Each trip still reads the last trip's buffer after it has written its own, so it takes the slot that is free.
// MAX-ALLOCS: 0
func.func @forward(%t: tensor<2x2xi32>, %c: i1) -> tensor<2x2xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %zero = arith.constant 0 : i32
  %r = scf.for %i = %c0 to %c5 step %c1 iter_args(%a = %t) -> tensor<2x2xi32> {
    %z = tensor.splat %zero : tensor<2x2xi32>
    %p = linalg.matmul ins(%a, %a : tensor<2x2xi32>, tensor<2x2xi32>) outs(%z : tensor<2x2xi32>) -> tensor<2x2xi32>
    scf.yield %p : tensor<2x2xi32>
  }
  return %r : tensor<2x2xi32>
}
