// FLAGS:
// ERROR: mismatch of result layout
func.func @f(%m: memref<4x6xf32>) {
  %v = memref.subview %m[1, 0] [1, 6] [1, 1] : memref<4x6xf32> to memref<6xf32>
  return
}
