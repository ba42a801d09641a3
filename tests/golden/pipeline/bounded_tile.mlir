// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 1
// The last tile is smaller than the others. One buffer of the largest size, made outside the loop, serves all.
func.func @sum_of_squares(%a: tensor<10xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  %zero = arith.constant 0 : i32
  %r = scf.for %i = %c0 to %c10 step %c4 iter_args(%sum = %zero) -> i32 {
    %n = affine.min affine_map<(i) -> (10 - i, 4)>(%i)
    %tile = tensor.extract_slice %a[%i] [%n] [1] : tensor<10xi32> to tensor<?xi32>
    %squares = arith.muli %tile, %tile : tensor<?xi32>
    %x = tensor.extract %squares[%c0] : tensor<?xi32>
    %next = arith.addi %sum, %x : i32
    scf.yield %next : i32
  }
  return %r : i32
}
