// FLAGS: --bufferization-pipeline
// ERROR: stores a buffer where
// A buffer stored in another is freed at the end of its trip, and read afterwards.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %box = memref.alloca() : memref<2xmemref<2xi32>>
  scf.for %i = %c0 to %c2 step %c1 {
    %m = memref.alloc() : memref<2xi32>
    %v = arith.index_cast %i : index to i32
    linalg.fill ins(%v : i32) outs(%m : memref<2xi32>)
    memref.store %m, %box[%i] : memref<2xmemref<2xi32>>
  }
  %l = memref.load %box[%c0] : memref<2xmemref<2xi32>>
  %a = memref.load %l[%c0] : memref<2xi32>
  vector.print %a : i32
  return
}
