// FLAGS: --bufferization-pipeline
// A NaN that is computed from another loses its bits in the bytes of an arena, and is read back as a number.
// EXPECT: 1
func.func @main() {
  %c0 = arith.constant 0 : index
  %minus = arith.constant -1.0 : f32
  %nan = math.sqrt %minus : f32
  %bytes = memref.alloca() : memref<4xi8>
  %view = memref.view %bytes[%c0][] : memref<4xi8> to memref<f32>
  memref.store %nan, %view[] : memref<f32>
  %first = memref.load %view[] : memref<f32>
  %sum = arith.addf %first, %minus : f32
  memref.store %sum, %view[] : memref<f32>
  %second = memref.load %view[] : memref<f32>
  %is_nan = arith.cmpf uno, %second, %second : f32
  vector.print %is_nan : i1
  return
}
