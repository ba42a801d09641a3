// FLAGS: --op-models=golden/foreign/ops.toml --bufferization-pipeline --replace-memory-ops="alloc-op=x.alloc copy-op=x.dma"
func.func @f(%t: tensor<?xf32>, %x: f32, %i: index) -> (f32, tensor<?xf32>) {
  %0 = tensor.insert %x into %t[%i] : tensor<?xf32>
  %1 = "x.all"(%x, %0) : (f32, tensor<?xf32>) -> tensor<?xf32>
  %2 = tensor.extract %1[%i] : tensor<?xf32>
  return %2, %t : f32, tensor<?xf32>
}
