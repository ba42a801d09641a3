func.func @update(%t: tensor<4xf32>, %i: index, %x: f32) -> (tensor<4xf32>, f32) {
  %old = tensor.extract %t[%i] : tensor<4xf32>
  %new = tensor.insert %x into %t[%i] : tensor<4xf32>
  return %new, %old : tensor<4xf32>, f32
}
