// FLAGS:
func.func @accesses(%m: memref<64x64xf32>, %n: index, %x: f32) {
  affine.for %i = 0 to 8 {
    affine.prefetch %m[%i + 1, symbol(%n)], read, locality<3>, data : memref<64x64xf32>
    affine.prefetch %m[%i, 0], write, locality<0>, instr : memref<64x64xf32>
    affine.store %x, %m[%i * 2, %i mod 3] : memref<64x64xf32>
    %v = affine.vector_load %m[%i, %i + symbol(%n)] : memref<64x64xf32>, vector<8xf32>
    affine.vector_store %v, %m[%i floordiv 2, 8] {note} : memref<64x64xf32>, vector<8xf32>
  }
  return
}
