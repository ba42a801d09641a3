// FLAGS: --empty-tensor-to-alloc-tensor
func.func @empties(%n: index) -> (tensor<4xf32>, tensor<2x?xi8>) {
  %unused = tensor.empty() : tensor<3xf32>
  %static = tensor.empty() : tensor<4xf32>
  %dynamic = tensor.empty(%n) : tensor<2x?xi8>
  return %static, %dynamic : tensor<4xf32>, tensor<2x?xi8>
}
