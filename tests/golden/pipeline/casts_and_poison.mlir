// FLAGS: --bufferization-pipeline
// Casts of elements, an op with two results, a tensor of rank zero, and a tensor that is poison.
func.func @casts(%a: tensor<4xi32>, %z: tensor<f32>) -> (tensor<4xindex>, tensor<4xi32>, tensor<4xi1>, tensor<4xf32>, tensor<f32>, tensor<4xui32>) {
  %r = arith.index_cast %a : tensor<4xi32> to tensor<4xindex>
  %s, %o = arith.addui_extended %a, %a : tensor<4xi32>, tensor<4xi1>
  %f = tensor.bitcast %a : tensor<4xi32> to tensor<4xf32>
  %u = tensor.bitcast %a : tensor<4xi32> to tensor<4xui32>
  %n = math.exp %z : tensor<f32>
  return %r, %s, %o, %f, %n, %u : tensor<4xindex>, tensor<4xi32>, tensor<4xi1>, tensor<4xf32>, tensor<f32>, tensor<4xui32>
}
func.func @poison(%x: f32, %i: index) -> tensor<4xf32> {
  %p = ub.poison : tensor<4xf32>
  %r = tensor.insert %x into %p[%i] : tensor<4xf32>
  return %r : tensor<4xf32>
}
