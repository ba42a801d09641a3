// ERROR: await the task
func.func @f(%device: memref<4xf32>) -> !gpu.async.token {
  %host = memref.alloc() : memref<4xf32>
  %sent = "gpu.memcpy"(%device, %host) : (memref<4xf32>, memref<4xf32>) -> !gpu.async.token
  return %sent : !gpu.async.token
}
