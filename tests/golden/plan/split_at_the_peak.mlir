// FLAGS: --plan-memory
// One arena would be held while the dynamic buffer is.
func.func @split(%n: index, %x: f32) {
  %a = memref.alloc() : memref<16xf32>
  %b = memref.alloc() : memref<16xf32>
  memref.copy %a, %b : memref<16xf32> to memref<16xf32>
  memref.dealloc %a : memref<16xf32>
  memref.dealloc %b : memref<16xf32>
  %big = memref.alloc(%n) : memref<?xf32>
  linalg.fill ins(%x : f32) outs(%big : memref<?xf32>)
  memref.dealloc %big : memref<?xf32>
  %c = memref.alloc() : memref<16xf32>
  %d = memref.alloc() : memref<16xf32>
  memref.copy %c, %d : memref<16xf32> to memref<16xf32>
  memref.dealloc %c : memref<16xf32>
  memref.dealloc %d : memref<16xf32>
  return
}
