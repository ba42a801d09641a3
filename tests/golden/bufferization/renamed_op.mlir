// ERROR: bufferization.to_tensor
func.func @load(%m: memref<4xf32>) {
  %0 = memref.tensor_load %m : memref<4xf32>
  return
}
