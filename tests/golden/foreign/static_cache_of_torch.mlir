// FLAGS: --bufferization-pipeline=donate-arguments
// MAX-COPIES: 0
func.func @f(%new: tensor<2xf32>, %at: tensor<2x1xi32>, %cache: tensor<8xf32>) -> tensor<8xf32> {
  %0 = "tm_tensor.scatter"(%new, %at, %cache) <{dimension_map = array<i64: 0>, operandSegmentSizes = array<i32: 2, 1>}> ({
  ^bb0(%update: f32, %old: f32):
    "tm_tensor.yield"(%update) : (f32) -> ()
  }) : (tensor<2xf32>, tensor<2x1xi32>, tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
