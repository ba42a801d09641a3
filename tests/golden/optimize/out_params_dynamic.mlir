// FLAGS: --buffer-results-to-out-params=hoist-dynamic-allocs
// MAX-COPIES: 0
func.func private @make(%x: f32, %n: index) -> memref<?xf32> {
  %a = memref.alloc(%n) : memref<?xf32>
  linalg.fill ins(%x : f32) outs(%a : memref<?xf32>)
  return %a : memref<?xf32>
}

func.func @caller(%n: index, %x: f32) -> memref<?xf32> {
  %r = call @make(%x, %n) : (f32, index) -> memref<?xf32>
  return %r : memref<?xf32>
}
