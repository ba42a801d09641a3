// FLAGS: --plan-memory
// MAX-ALLOCS: 3
func.func private @use(memref<16xf32>)

// %outer is read on every trip, so the temporary cannot have its slot.
func.func @sequential(%lo: index, %hi: index, %step: index) {
  %outer = memref.alloc() : memref<16xf32>
  func.call @use(%outer) : (memref<16xf32>) -> ()
  scf.for %i = %lo to %hi step %step {
    func.call @use(%outer) : (memref<16xf32>) -> ()
    %t = memref.alloc() : memref<16xf32>
    func.call @use(%t) : (memref<16xf32>) -> ()
    memref.dealloc %t : memref<16xf32>
  }
  memref.dealloc %outer : memref<16xf32>
  return
}

func.func @arena_per_thread() {
  scf.forall (%i) in (8) {
    %a = memref.alloc() : memref<16xf32>
    %b = memref.alloc() : memref<16xf32>
    memref.copy %a, %b : memref<16xf32> to memref<16xf32>
    memref.dealloc %a : memref<16xf32>
    memref.dealloc %b : memref<16xf32>
  }
  return
}

func.func @dynamic_temporary(%lo: index, %hi: index, %step: index, %m: memref<?xf32>) {
  scf.for %i = %lo to %hi step %step {
    %t = memref.alloc(%hi) : memref<?xf32>
    memref.copy %m, %t : memref<?xf32> to memref<?xf32>
    memref.dealloc %t : memref<?xf32>
  }
  return
}
