// FLAGS: --buffer-deallocation-pipeline
// ERROR: stores a buffer where
// Each trip stores a new buffer in a table that is read after the loop.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %k0 = arith.constant 0 : i32
  %seq = memref.alloc() : memref<3xmemref<2xi32>>
  scf.for %i = %c0 to %c3 step %c1 {
    %v = arith.index_cast %i : index to i32
    %item = memref.alloc() : memref<2xi32>
    linalg.fill ins(%v : i32) outs(%item : memref<2xi32>)
    memref.store %item, %seq[%i] : memref<3xmemref<2xi32>>
  }
  %first = memref.load %seq[%c0] : memref<3xmemref<2xi32>>
  %last = memref.load %seq[%c2] : memref<3xmemref<2xi32>>
  %shown1 = vector.transfer_read %first[%c0], %k0 {in_bounds = [true]} : memref<2xi32>, vector<2xi32>
  vector.print %shown1 : vector<2xi32>
  %shown2 = vector.transfer_read %last[%c0], %k0 {in_bounds = [true]} : memref<2xi32>, vector<2xi32>
  vector.print %shown2 : vector<2xi32>
  return
}
