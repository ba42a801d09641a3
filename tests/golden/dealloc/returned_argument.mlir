// FLAGS: --buffer-deallocation-pipeline
// The caller owns every result, so an argument is returned as a copy.
func.func @f(%m: memref<4xf32>) -> memref<4xf32> {
  return %m : memref<4xf32>
}
