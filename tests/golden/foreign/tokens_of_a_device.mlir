// FLAGS: --bufferization-pipeline
func.func @f(%device: memref<4xf32>, %x: f32, %n: index) {
  %host = memref.alloc() : memref<4xf32>
  linalg.fill ins(%x : f32) outs(%host : memref<4xf32>)
  %sent = "gpu.memcpy"(%device, %host) : (memref<4xf32>, memref<4xf32>) -> !gpu.async.token
  %both = "gpu.wait"(%sent) : (!gpu.async.token) -> !gpu.async.token
  vector.print %x : f32
  "gpu.wait"(%both) : (!gpu.async.token) -> ()
  return
}
