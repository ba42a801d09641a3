// The source can only be empty, and its window starts past the last element. MLIR refuses that of a static subview.
func.func @f(%t: tensor<?xf32>, %n: index, %x: f32) -> tensor<3xf32> {
  %r = tensor.pad %t low[3] high[%n] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<3xf32>
  return %r : tensor<3xf32>
}
