// FLAGS: --optimize-allocation-liveness
func.func private @use(memref<16xf32>)

func.func @after_the_last_view(%m: memref<16xf32>, %i: index) -> f32 {
  %a = memref.alloc() : memref<16xf32>
  %view = memref.cast %a : memref<16xf32> to memref<?xf32>
  func.call @use(%a) : (memref<16xf32>) -> ()
  %x = memref.load %view[%i] : memref<?xf32>
  func.call @use(%m) : (memref<16xf32>) -> ()
  memref.dealloc %a : memref<16xf32>
  return %x : f32
}

// Stays: the buffer is reached through the box.
func.func @stored(%box: memref<memref<16xf32>>) {
  %a = memref.alloc() : memref<16xf32>
  memref.store %a, %box[] : memref<memref<16xf32>>
  %again = memref.load %box[] : memref<memref<16xf32>>
  func.call @use(%again) : (memref<16xf32>) -> ()
  memref.dealloc %a : memref<16xf32>
  return
}
