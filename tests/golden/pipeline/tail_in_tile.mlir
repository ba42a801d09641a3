// FLAGS: --bufferization-pipeline=donate-arguments
// MAX-COPIES: 0
// MAX-ALLOCS: 0
// The product is accumulated in the tile that its tail writes.
!tile = tensor<2x4xf32>
func.func @layer(%x: !tile, %w: tensor<4x4xf32>, %out: tensor<6x4xf32>) -> tensor<6x4xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !tile
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !tile) -> !tile
  %product = linalg.matmul ins(%x, %w : !tile, tensor<4x4xf32>) outs(%zeros : !tile) -> !tile
  %tile = tensor.extract_slice %out[2, 0] [2, 4] [1, 1] : tensor<6x4xf32> to !tile
  %tail = linalg.abs ins(%product : !tile) outs(%tile : !tile) -> !tile
  %new = tensor.insert_slice %tail into %out[2, 0] [2, 4] [1, 1] : !tile into tensor<6x4xf32>
  return %new : tensor<6x4xf32>
}
