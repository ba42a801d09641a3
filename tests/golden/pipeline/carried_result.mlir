// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 0
// Each trip computes in the buffer that it was given. Another tensor is carried unchanged, and only read.
func.func @power(%a: tensor<4xi32>, %k: tensor<4xi32> {bufferization.writable = false}, %i: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r:2 = scf.for %n = %c0 to %c3 step %c1 iter_args(%x = %a, %y = %k) -> (tensor<4xi32>, tensor<4xi32>) {
    %p = arith.muli %x, %y : tensor<4xi32>
    %q = arith.addi %p, %y : tensor<4xi32>
    scf.yield %q, %y : tensor<4xi32>, tensor<4xi32>
  }
  %x = tensor.extract %r#0[%i] : tensor<4xi32>
  return %x : i32
}
