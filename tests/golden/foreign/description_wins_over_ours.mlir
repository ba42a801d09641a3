// FLAGS: --op-models=golden/foreign/ops.toml --bufferization-pipeline
func.func @f() {
  %m = memref.alloc() : memref<4xf32>
  "gpu.memset"(%m) : (memref<4xf32>) -> ()
  return
}
