// FLAGS: --one-shot-bufferize="bufferize-function-boundaries copy-before-write function-boundary-type-conversion=identity-layout-map buffer-alignment=16"
func.func @f(%t: tensor<4xf32>, %i: index, %x: f32) -> tensor<4xf32> {
  %new = tensor.insert %x into %t[%i] : tensor<4xf32>
  return %new : tensor<4xf32>
}
