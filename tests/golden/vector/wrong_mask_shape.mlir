// FLAGS:
// ERROR: expects a 'vector<2x4xi1>' mask
// A transfer's mask is in the order of the tensor, not of the vector.
func.func @read(%t: tensor<8x8xf32>, %i: index, %x: f32, %m: vector<4x2xi1>) -> vector<4x2xf32> {
  %v = vector.mask %m {
    vector.transfer_read %t[%i, %i], %x {permutation_map = affine_map<(i, j) -> (j, i)>} : tensor<8x8xf32>, vector<4x2xf32>
  } : vector<4x2xi1> -> vector<4x2xf32>
  return %v : vector<4x2xf32>
}
