// FLAGS: --canonicalize
// Constants move into types, and the casts that restore the old types fold into their users.
func.func @constant_sizes(%out: memref<4xf32>, %x: f32, %i: index) -> index {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %m = memref.alloc(%c8) : memref<?xf32>
  memref.store %x, %m[%i] : memref<?xf32>
  %half = memref.subview %m[%c4] [%c4] [1] : memref<?xf32> to memref<?xf32, strided<[1], offset: ?>>
  memref.copy %half, %out : memref<?xf32, strided<[1], offset: ?>> to memref<4xf32>
  %n = memref.dim %half, %c0 : memref<?xf32, strided<[1], offset: ?>>
  memref.dealloc %m : memref<?xf32>
  return %n : index
}
// A copy to a view of all of its own source does nothing, and neither does a buffer that is never read.
func.func @no_effect(%m: memref<4xf32>, %x: f32, %i: index) {
  %all = memref.subview %m[0] [4] [1] : memref<4xf32> to memref<4xf32, strided<[1]>>
  memref.copy %m, %all : memref<4xf32> to memref<4xf32, strided<[1]>>
  %unread = memref.alloc() : memref<4xf32>
  memref.store %x, %unread[%i] : memref<4xf32>
  memref.dealloc %unread : memref<4xf32>
  return
}
// A constant that is out of bounds stays an operand: the code may be unreachable, and must still verify.
func.func @out_of_bounds(%m: memref<4xf32>) -> memref<2xf32, strided<[1], offset: ?>> {
  %c9 = arith.constant 9 : index
  %v = memref.subview %m[%c9] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: ?>>
  return %v : memref<2xf32, strided<[1], offset: ?>>
}
// Two dynamic sizes may be shared out anew, so this pair of reshapes stays.
func.func @not_a_round_trip(%m: memref<?x?xf32>, %a: index, %b: index) -> memref<?x?xf32> {
  %flat = memref.collapse_shape %m [[0, 1]] : memref<?x?xf32> into memref<?xf32>
  %r = memref.expand_shape %flat [[0, 1]] output_shape [%a, %b] : memref<?xf32> into memref<?x?xf32>
  return %r : memref<?x?xf32>
}
func.func @metadata(%m: memref<?x4xf32>, %i: index) -> (memref<?x4xf32>, index, memref<?xf32, strided<[1]>>) {
  %c2 = arith.constant 2 : index
  %base, %offset, %size:2, %stride:2 = memref.extract_strided_metadata %m
      : memref<?x4xf32> -> memref<f32>, index, index, index, index, index
  %r = memref.reinterpret_cast %base to offset: [0], sizes: [%size#0, 4], strides: [4, 1] : memref<f32> to memref<?x4xf32>
  %s = memref.reinterpret_cast %base to offset: [0], sizes: [%c2], strides: [1] : memref<f32> to memref<?xf32, strided<[1]>>
  return %r, %stride#0, %s : memref<?x4xf32>, index, memref<?xf32, strided<[1]>>
}
