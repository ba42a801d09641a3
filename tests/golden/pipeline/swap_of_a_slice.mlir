// FLAGS: --bufferization-pipeline
// MAX-COPIES: 2
// One tensor is a window that is overwritten after the loop, so no result may be left in it. It is copied once, first.
func.func @swap(%big: tensor<8xi32>, %b: tensor<4xi32>, %c: tensor<4xi32>, %i: index) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %a = tensor.extract_slice %big[0] [4] [1] : tensor<8xi32> to tensor<4xi32>
  %r:2 = scf.for %n = %c0 to %c3 step %c1 iter_args(%x = %a, %y = %b) -> (tensor<4xi32>, tensor<4xi32>) {
    %sum = linalg.add ins(%x, %y : tensor<4xi32>, tensor<4xi32>) outs(%x : tensor<4xi32>) -> tensor<4xi32>
    scf.yield %y, %sum : tensor<4xi32>, tensor<4xi32>
  }
  %new = tensor.insert_slice %c into %big[0] [4] [1] : tensor<4xi32> into tensor<8xi32>
  %x = tensor.extract %new[%i] : tensor<8xi32>
  vector.print %x : i32
  %j = arith.remui %i, %c3 : index
  %y = tensor.extract %r#1[%j] : tensor<4xi32>
  return %x, %y : i32, i32
}
