// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// MAX-COPIES: 5
// Each function writes to a read-only tensor, so to a new buffer. Only a write to all of it saves the copy.
func.func @whole(%t: tensor<2x4xf32> {bufferization.writable = false}, %v: vector<4x3xf32>) -> tensor<2x4xf32> {
  %c0 = arith.constant 0 : index
  %w = vector.transfer_write %v, %t[%c0, %c0] {permutation_map = affine_map<(i, j) -> (j, i)>} : vector<4x3xf32>, tensor<2x4xf32>
  return %w : tensor<2x4xf32>
}

func.func @transposed_part(%t: tensor<2x4xf32> {bufferization.writable = false}, %v: vector<2x4xf32>) -> tensor<2x4xf32> {
  %c0 = arith.constant 0 : index
  %w = vector.transfer_write %v, %t[%c0, %c0] {permutation_map = affine_map<(i, j) -> (j, i)>} : vector<2x4xf32>, tensor<2x4xf32>
  return %w : tensor<2x4xf32>
}

func.func @one_row(%t: tensor<2x4xf32> {bufferization.writable = false}, %v: vector<4xf32>) -> tensor<2x4xf32> {
  %c0 = arith.constant 0 : index
  %w = vector.transfer_write %v, %t[%c0, %c0] : vector<4xf32>, tensor<2x4xf32>
  return %w : tensor<2x4xf32>
}

func.func @shifted(%t: tensor<4xf32> {bufferization.writable = false}, %v: vector<4xf32>, %i: index) -> tensor<4xf32> {
  %w = vector.transfer_write %v, %t[%i] : vector<4xf32>, tensor<4xf32>
  return %w : tensor<4xf32>
}

func.func @masked(%t: tensor<4xf32> {bufferization.writable = false}, %v: vector<4xf32>, %m: vector<4xi1>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %w = vector.transfer_write %v, %t[%c0], %m : vector<4xf32>, tensor<4xf32>
  return %w : tensor<4xf32>
}

func.func @scattered(%t: tensor<4xf32> {bufferization.writable = false}, %at: vector<4xi32>, %m: vector<4xi1>, %v: vector<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %g = vector.gather %t[%c0][%at], %m, %v : tensor<4xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  %w = vector.scatter %t[%c0][%at], %m, %g : tensor<4xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> -> tensor<4xf32>
  return %w : tensor<4xf32>
}
