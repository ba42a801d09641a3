// FLAGS: --plan-memory
// MAX-ALLOCS: 1
func.func private @use(memref<16xf32>)

// The select keeps both of its buffers live, so the third has a slot of its own.
func.func @select(%cond: i1) {
  %a = memref.alloc() : memref<16xf32>
  %b = memref.alloc() : memref<16xf32>
  %either = arith.select %cond, %a, %b : memref<16xf32>
  %view = memref.cast %either : memref<16xf32> to memref<?xf32>
  %c = memref.alloc() : memref<16xf32>
  func.call @use(%c) : (memref<16xf32>) -> ()
  memref.copy %view, %c : memref<?xf32> to memref<16xf32>
  memref.dealloc %a : memref<16xf32>
  memref.dealloc %b : memref<16xf32>
  memref.dealloc %c : memref<16xf32>
  return
}
