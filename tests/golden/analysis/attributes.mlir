// FLAGS: --one-shot-bufferize="bufferize-function-boundaries test-analysis-only print-conflicts dump-alias-sets"
func.func @f(%t: tensor<8xf32>, %x: f32) -> (tensor<4xf32>, tensor<8xf32>) {
  %s = tensor.extract_slice %t[0] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %u = linalg.fill ins(%x : f32) outs(%s : tensor<4xf32>) -> tensor<4xf32>
  return %u, %t : tensor<4xf32>, tensor<8xf32>
}
