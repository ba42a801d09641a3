// FLAGS: --op-models=golden/foreign/ops.toml --bufferization-pipeline
!t = tensor<4xf32>
func.func @f(%m: memref<4xf32>, %fixed: memref<4xf32>, %out: memref<4xf32>) {
  %old = "x.load"(%m) : (memref<4xf32>) -> !t
  %same = "x.peek"(%fixed) : (memref<4xf32>) -> !t
  "x.store"(%same, %m) : (!t, memref<4xf32>) -> ()
  "x.store"(%old, %out) : (!t, memref<4xf32>) -> ()
  return
}
