// FLAGS: --drop-equivalent-buffer-results
func.func @public(%m: memref<16xf32>) -> (memref<?xf32>, memref<16xf32>) {
  %r:2 = call @outer(%m) : (memref<16xf32>) -> (memref<?xf32>, memref<16xf32>)
  return %r#0, %r#1 : memref<?xf32>, memref<16xf32>
}

// Its first result is its argument by way of a later function.
func.func private @outer(%m: memref<16xf32>) -> (memref<?xf32>, memref<16xf32>) {
  %same = call @inner(%m) : (memref<16xf32>) -> memref<?xf32>
  %new = memref.alloc() : memref<16xf32>
  return %same, %new : memref<?xf32>, memref<16xf32>
}

func.func private @inner(%m: memref<16xf32>) -> memref<?xf32> {
  %cast = memref.cast %m : memref<16xf32> to memref<?xf32>
  return %cast : memref<?xf32>
}

func.func private @address_taken(%m: memref<16xf32>) -> memref<16xf32> {
  return %m : memref<16xf32>
}

func.func @takes_address() -> ((memref<16xf32>) -> memref<16xf32>) {
  %f = constant @address_taken : (memref<16xf32>) -> memref<16xf32>
  return %f : (memref<16xf32>) -> memref<16xf32>
}
