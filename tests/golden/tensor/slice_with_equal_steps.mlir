// The window's strides are [2, 1, 2]. MLIR's verifier would drop the first 2 and refuse a subview to [2, 1], so the
// subview keeps its rank.
func.func @f(%t: tensor<1x2x1xi32>, %i: index) -> i32 {
  %own = bufferization.alloc_tensor() copy(%t) : tensor<1x2x1xi32>
  %s = tensor.extract_slice %own[0, %i, %i] [1, 2, 1] [1, 1, 2] : tensor<1x2x1xi32> to tensor<1x2xi32>
  %x = tensor.extract %s[%i, %i] : tensor<1x2xi32>
  return %x : i32
}
