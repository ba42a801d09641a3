// FLAGS: --promote-buffers-to-stack="max-alloc-size-in-bytes=64 max-rank-of-allocated-memref=2"
func.func @limits(%m: memref<*xf32>) {
  %rank = memref.rank %m : memref<*xf32>
  %fits = memref.alloc() : memref<16xf32>
  %too_large = memref.alloc() : memref<17xf32>
  %two = memref.alloc(%rank, %rank) : memref<?x?xindex>
  %three = memref.alloc(%rank, %rank, %rank) : memref<?x?x?xindex>
  return
}
