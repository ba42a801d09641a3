// FLAGS: --buffer-results-to-out-params
// ERROR: dynamically shaped result
// The size is in memory, so no caller can know it.
func.func private @make(%x: f32, %size: memref<index>) -> memref<?xf32> {
  %n = memref.load %size[] : memref<index>
  %a = memref.alloc(%n) : memref<?xf32>
  linalg.fill ins(%x : f32) outs(%a : memref<?xf32>)
  return %a : memref<?xf32>
}

func.func @caller(%size: memref<index>, %x: f32) -> memref<?xf32> {
  %r = call @make(%x, %size) : (f32, memref<index>) -> memref<?xf32>
  return %r : memref<?xf32>
}
