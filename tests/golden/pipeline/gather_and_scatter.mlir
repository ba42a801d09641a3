// FLAGS: --bufferization-pipeline
// Neither op has a buffer form of its own.
func.func @scatter(%s: tensor<2x1xf32>, %d: tensor<4xf32>, %i: tensor<2x1xindex>) -> tensor<4xf32> {
  %r = tensor.scatter %s into %d[%i] scatter_dims([0]) unique : (tensor<2x1xf32>, tensor<4xf32>, tensor<2x1xindex>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}
func.func @gather(%d: tensor<4x3xf32>, %i: tensor<2x1xi32>) -> tensor<2x3xf32> {
  %r = tensor.gather %d[%i] gather_dims([0]) : (tensor<4x3xf32>, tensor<2x1xi32>) -> tensor<2x3xf32>
  return %r : tensor<2x3xf32>
}
