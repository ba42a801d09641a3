// FLAGS: --expand-ambiguous-subviews
// One dimension of size one is dropped and another is kept.
func.func @corner(%m: memref<4x3xi32>, %i: index) -> i32 {
  %c0 = arith.constant 0 : index
  %s = memref.subview %m[%i, 2] [1, 1] [2, 1] : memref<4x3xi32> to memref<1xi32, strided<[6], offset: ?>>
  %x = memref.load %s[%c0] : memref<1xi32, strided<[6], offset: ?>>
  return %x : i32
}
