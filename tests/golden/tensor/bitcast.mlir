// FLAGS:
func.func @bitcast(%t: tensor<4x?xi32>, %u: tensor<*xui16>) {
  %0 = tensor.bitcast %t : tensor<4x?xi32> to tensor<4x?xf32>
  %1 = tensor.bitcast %u : tensor<*xui16> to tensor<2xi16>
  return
}
