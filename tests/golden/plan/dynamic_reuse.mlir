// FLAGS: --plan-memory
// MAX-ALLOCS: 2
// The second buffer is the first, transposed. The third has another size.
func.func @sizes(%m: index, %n: index, %x: f32) {
  %a = memref.alloc(%m, %n) : memref<?x?xf32>
  linalg.fill ins(%x : f32) outs(%a : memref<?x?xf32>)
  memref.dealloc %a : memref<?x?xf32>
  %b = memref.alloc(%n, %m) : memref<?x?xf32>
  linalg.fill ins(%x : f32) outs(%b : memref<?x?xf32>)
  memref.dealloc %b : memref<?x?xf32>
  %c = memref.alloc(%n, %n) : memref<?x?xf32>
  linalg.fill ins(%x : f32) outs(%c : memref<?x?xf32>)
  memref.dealloc %c : memref<?x?xf32>
  return
}
