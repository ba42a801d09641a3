// A dense layer with a residual connection, whose result is also written into one row of a cache.
func.func @residual(%x: tensor<8x8xf32>, %w: tensor<8x8xf32>, %cache: tensor<4x8x8xf32>, %step: index)
    -> (tensor<8x8xf32>, tensor<4x8x8xf32>) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<8x8xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<8x8xf32>) -> tensor<8x8xf32>
  %h1 = linalg.matmul ins(%x, %w : tensor<8x8xf32>, tensor<8x8xf32>) outs(%init : tensor<8x8xf32>) -> tensor<8x8xf32>
  %h2 = linalg.matmul ins(%h1, %w : tensor<8x8xf32>, tensor<8x8xf32>) outs(%init : tensor<8x8xf32>) -> tensor<8x8xf32>
  %y = linalg.add ins(%h2, %x : tensor<8x8xf32>, tensor<8x8xf32>) outs(%empty : tensor<8x8xf32>) -> tensor<8x8xf32>
  %new = tensor.insert_slice %y into %cache[%step, 0, 0] [1, 8, 8] [1, 1, 1] : tensor<8x8xf32> into tensor<4x8x8xf32>
  return %y, %new : tensor<8x8xf32>, tensor<4x8x8xf32>
}
