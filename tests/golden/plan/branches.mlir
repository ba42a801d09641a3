// FLAGS: --plan-memory
// MAX-ALLOCS: 1
func.func private @use(memref<16xf32>)

// The arms share a slot.
func.func @arms(%cond: i1) {
  %both = memref.alloc() : memref<16xf32>
  cf.cond_br %cond, ^left, ^right
^left:
  %a = memref.alloc() : memref<16xf32>
  memref.copy %a, %both : memref<16xf32> to memref<16xf32>
  memref.dealloc %a : memref<16xf32>
  cf.br ^join
^right:
  %b = memref.alloc() : memref<16xf32>
  memref.copy %b, %both : memref<16xf32> to memref<16xf32>
  memref.dealloc %b : memref<16xf32>
  cf.br ^join
^join:
  func.call @use(%both) : (memref<16xf32>) -> ()
  memref.dealloc %both : memref<16xf32>
  return
}
