// FLAGS: --allow-unregistered-dialect --one-shot-bufferize="allow-unknown-ops allow-return-allocs-from-loops"
// MAX-COPIES: 1
// Only ops that stay on tensors see what the loop carries, so what it yields needs no copy.
func.func @f(%t: tensor<4xf32>, %n: index) -> tensor<4xf32> {
  %r = scf.for %i = %n to %n step %n iter_args(%a = %t) -> tensor<4xf32> {
    %b = "npu.step"(%a) : (tensor<4xf32>) -> tensor<4xf32>
    scf.yield %b : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
