// FLAGS: --buffer-deallocation-pipeline
// Only one arm allocates, so a flag travels with the buffer.
func.func @f(%m: memref<4xf32>, %c: i1, %i: index) -> f32 {
  %r = scf.if %c -> memref<4xf32> {
    %new = memref.alloc() : memref<4xf32>
    memref.copy %m, %new : memref<4xf32> to memref<4xf32>
    scf.yield %new : memref<4xf32>
  } else {
    scf.yield %m : memref<4xf32>
  }
  %x = memref.load %r[%i] : memref<4xf32>
  return %x : f32
}
