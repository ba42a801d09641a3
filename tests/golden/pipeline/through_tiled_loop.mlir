// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 1
// A tiled loop writes its tiles straight into its half of the whole.
func.func @halves(%a: tensor<8xi32>) -> tensor<16xi32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %empty = tensor.empty() : tensor<8xi32>
  %squares = scf.for %i = %c0 to %c8 step %c4 iter_args(%t = %empty) -> tensor<8xi32> {
    %tile = tensor.extract_slice %a[%i] [4] [1] : tensor<8xi32> to tensor<4xi32>
    %square = arith.muli %tile, %tile : tensor<4xi32>
    %next = tensor.insert_slice %square into %t[%i] [4] [1] : tensor<4xi32> into tensor<8xi32>
    scf.yield %next : tensor<8xi32>
  }
  %doubled = arith.addi %a, %a : tensor<8xi32>
  %r = tensor.concat dim(0) %squares, %doubled : (tensor<8xi32>, tensor<8xi32>) -> tensor<16xi32>
  return %r : tensor<16xi32>
}
