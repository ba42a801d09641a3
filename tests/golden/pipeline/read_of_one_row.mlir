// FLAGS: --bufferization-pipeline
// The reader takes only the first row of a reshaped copy. Read through, its loop would run over all six elements.
func.func @first_row(%a: tensor<6xi32>) -> tensor<3xi32> {
  %all = tensor.empty() : tensor<6xi32>
  %copy = linalg.copy ins(%a : tensor<6xi32>) outs(%all : tensor<6xi32>) -> tensor<6xi32>
  %rows = tensor.expand_shape %copy [[0, 1]] output_shape [2, 3] : tensor<6xi32> into tensor<2x3xi32>
  %row = tensor.empty() : tensor<3xi32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (0, i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%rows : tensor<2x3xi32>) outs(%row : tensor<3xi32>) {
  ^bb0(%x: i32, %old: i32):
    %y = arith.addi %x, %x : i32
    linalg.yield %y : i32
  } -> tensor<3xi32>
  return %r : tensor<3xi32>
}
