// FLAGS: --bufferization-pipeline="outputs=caller workspace=caller"
// MAX-ALLOCS: 0
func.func @forward(%i: index, %x: f32) -> f32 {
  %near = bufferization.alloc_tensor() {memory_space = 1 : i64} : tensor<4xf32>
  %a = linalg.fill ins(%x : f32) outs(%near : tensor<4xf32>) -> tensor<4xf32>
  %far = tensor.empty() : tensor<4xf32>
  %b = linalg.abs ins(%a : tensor<4xf32>) outs(%far : tensor<4xf32>) -> tensor<4xf32>
  %y = tensor.extract %b[%i] : tensor<4xf32>
  return %y : f32
}
