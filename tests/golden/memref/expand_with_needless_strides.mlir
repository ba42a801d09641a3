// The layout of an expansion must be spelled as MLIR infers it.
// FLAGS:
// ERROR: expected result type to be 'memref<2x4xf32>'
func.func @f(%a: memref<8xf32>) {
  %0 = memref.expand_shape %a [[0, 1]] output_shape [2, 4] : memref<8xf32> into memref<2x4xf32, strided<[4, 1]>>
  return
}
