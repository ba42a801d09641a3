// The stride of a unit dimension is never used, but MLIR 22 lets no cast change it.
// FLAGS:
// ERROR: cast incompatible
func.func @f(%a: memref<1x4xf32, strided<[8, 1]>>) {
  %0 = memref.cast %a : memref<1x4xf32, strided<[8, 1]>> to memref<1x4xf32>
  return
}
