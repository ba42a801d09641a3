// FLAGS: --bufferization-pipeline
// MAX-COPIES: 1
// MAX-ALLOCS: 1
// The read is safe only after the assertion, so it stays there and the write goes to a copy.
func.func @guarded(%t: tensor<4xi32>, %i: index, %x: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %new = tensor.insert %x into %t[%c0] : tensor<4xi32>
  %inside = arith.cmpi ult, %i, %c4 : index
  cf.assert %inside, "out of bounds"
  %old = tensor.extract %t[%i] : tensor<4xi32>
  %now = tensor.extract %new[%i] : tensor<4xi32>
  return %old, %now : i32, i32
}
