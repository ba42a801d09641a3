// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 0
// No earlier trip has written the tile, so it can come from the carried tensor.
func.func @accumulate(%a: tensor<8xi32>, %c: tensor<8xi32>, %j: index) -> i32 {
  %c0 = arith.constant 0 : index
  %step = arith.constant 4 : index
  %end = arith.constant 5 : index
  %r = scf.for %i = %c0 to %end step %step iter_args(%t = %c) -> tensor<8xi32> {
    %in = tensor.extract_slice %a[%i] [4] [1] : tensor<8xi32> to tensor<4xi32>
    %out = tensor.extract_slice %c[%i] [4] [1] : tensor<8xi32> to tensor<4xi32>
    %sum = linalg.add ins(%in, %out : tensor<4xi32>, tensor<4xi32>) outs(%out : tensor<4xi32>) -> tensor<4xi32>
    %next = tensor.insert_slice %sum into %t[%i] [4] [1] : tensor<4xi32> into tensor<8xi32>
    scf.yield %next : tensor<8xi32>
  }
  %x = tensor.extract %r[%j] : tensor<8xi32>
  return %x : i32
}
