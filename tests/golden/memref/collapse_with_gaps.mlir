// FLAGS:
// ERROR: non-contiguous
func.func @f(%m: memref<2x2xf32, strided<[3, 1]>>) {
  %v = memref.collapse_shape %m [[0, 1]] : memref<2x2xf32, strided<[3, 1]>> into memref<4xf32, strided<[1]>>
  return
}
