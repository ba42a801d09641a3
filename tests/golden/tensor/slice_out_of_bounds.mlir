// FLAGS:
// ERROR: out-of-bounds
func.func @f(%t: tensor<4xf32>) {
  %s = tensor.extract_slice %t[1] [3] [2] : tensor<4xf32> to tensor<3xf32>
  return
}
