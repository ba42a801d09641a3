// FLAGS: --buffer-loop-hoisting
func.func private @use(memref<16xf32>)

func.func @with_its_free(%lo: index, %hi: index, %step: index) {
  scf.for %i = %lo to %hi step %step {
    scf.for %j = %lo to %hi step %step {
      %a = memref.alloc() : memref<16xf32>
      func.call @use(%a) : (memref<16xf32>) -> ()
      memref.dealloc %a : memref<16xf32>
    }
  }
  return
}

// Each thread keeps a buffer of its own.
func.func @not_out_of_a_parallel_loop(%lo: index, %hi: index, %step: index) {
  scf.forall (%i) in (8) {
    scf.for %j = %lo to %hi step %step {
      %a = memref.alloc() : memref<16xf32>
      func.call @use(%a) : (memref<16xf32>) -> ()
    }
  }
  return
}

// Both stay: one goes to the next trip, and one is stored.
func.func @outlives_its_trip(%lo: index, %hi: index, %step: index, %m: memref<16xf32>, %all: memref<?xmemref<16xf32>>) {
  %r = scf.for %i = %lo to %hi step %step iter_args(%last = %m) -> memref<16xf32> {
    %next = memref.alloc() : memref<16xf32>
    memref.copy %last, %next : memref<16xf32> to memref<16xf32>
    %stored = memref.alloc() : memref<16xf32>
    memref.store %stored, %all[%i] : memref<?xmemref<16xf32>>
    scf.yield %next : memref<16xf32>
  }
  return
}
