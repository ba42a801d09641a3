// FLAGS: --promote-buffers-to-stack
func.func private @use(memref<16xf32>)

func.func @small_and_local() -> memref<16xf32> {
  %small = memref.alloc() : memref<16xf32>
  %large = memref.alloc() : memref<257xf32>
  %returned = memref.alloc() : memref<16xf32>
  func.call @use(%small) : (memref<16xf32>) -> ()
  memref.dealloc %small : memref<16xf32>
  memref.dealloc %large : memref<257xf32>
  return %returned : memref<16xf32>
}

// Stays: the stack would grow on each trip.
func.func @loop_of_branches(%c: i1) {
  cf.br ^body
^body:
  %a = memref.alloc() : memref<16xf32>
  func.call @use(%a) : (memref<16xf32>) -> ()
  memref.dealloc %a : memref<16xf32>
  cf.cond_br %c, ^body, ^exit
^exit:
  return
}
