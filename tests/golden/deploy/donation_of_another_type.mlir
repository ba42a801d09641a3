// FLAGS: --bufferization-pipeline=donate=0:0
// ERROR: cannot donate argument 0 to result 0
func.func @f(%a: tensor<2xi32>, %b: tensor<3xi32>) -> tensor<3xi32> {
  return %b : tensor<3xi32>
}
