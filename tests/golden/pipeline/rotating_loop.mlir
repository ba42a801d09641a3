// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// Three tensors take turns, with no copy or allocation in the loop.
func.func @fibonacci(%a: tensor<4xi32>, %b: tensor<4xi32>, %i: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %spare = tensor.empty() : tensor<4xi32>
  %r:3 = scf.for %n = %c0 to %c7 step %c1 iter_args(%x = %a, %y = %b, %z = %spare)
      -> (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) {
    %sum = linalg.add ins(%x, %y : tensor<4xi32>, tensor<4xi32>) outs(%z : tensor<4xi32>) -> tensor<4xi32>
    scf.yield %y, %sum, %x : tensor<4xi32>, tensor<4xi32>, tensor<4xi32>
  }
  %x = tensor.extract %r#1[%i] : tensor<4xi32>
  return %x : i32
}
