// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 0
// The two buffers of a while loop change places.
func.func @swap(%a: tensor<4xi32>, %b: tensor<4xi32>, %i: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r:3 = scf.while (%n = %c0, %x = %a, %y = %b) : (index, tensor<4xi32>, tensor<4xi32>) -> (index, tensor<4xi32>, tensor<4xi32>) {
    %more = arith.cmpi ult, %n, %c3 : index
    scf.condition(%more) %n, %x, %y : index, tensor<4xi32>, tensor<4xi32>
  } do {
  ^bb0(%n: index, %x: tensor<4xi32>, %y: tensor<4xi32>):
    %e = tensor.extract %x[%n] : tensor<4xi32>
    %new = tensor.insert %e into %y[%c3] : tensor<4xi32>
    %next = arith.addi %n, %c1 : index
    scf.yield %next, %new, %x : index, tensor<4xi32>, tensor<4xi32>
  }
  %x = tensor.extract %r#1[%i] : tensor<4xi32>
  return %x : i32
}
