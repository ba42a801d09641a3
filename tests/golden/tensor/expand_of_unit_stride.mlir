// A slice at the start of a vector has the layout `strided<[1]>`. MLIR takes that for the identity, and so accepts
// only an expansion of it that has no layout.
// MAX-COPIES: 0
func.func @f(%x: f32, %i: index) -> f32 {
  %all = tensor.splat %x : tensor<12xf32>
  %start = tensor.extract_slice %all[0] [8] [1] : tensor<12xf32> to tensor<8xf32>
  %rows = tensor.expand_shape %start [[0, 1]] output_shape [2, 4] : tensor<8xf32> into tensor<2x4xf32>
  %y = tensor.extract %rows[%i, %i] : tensor<2x4xf32>
  return %y : f32
}
