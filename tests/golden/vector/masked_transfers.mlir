// MAX-COPIES: 0
// MAX-ALLOCS: 1
// The bodies keep their one op through bufferization and deallocation, and the buffer is freed after them.
func.func @through_scratch(%n: index, %v: vector<4xf32>, %x: f32) -> vector<4xf32> {
  %c0 = arith.constant 0 : index
  %m = vector.create_mask %n : vector<4xi1>
  %t = tensor.empty(%n) : tensor<?xf32>
  %w = vector.mask %m { vector.transfer_write %v, %t[%c0] : vector<4xf32>, tensor<?xf32> } : vector<4xi1> -> tensor<?xf32>
  %r = vector.mask %m { vector.transfer_read %w[%c0], %x : tensor<?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  return %r : vector<4xf32>
}
