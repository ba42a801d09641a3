// ERROR: only in the block
func.func @f(%rank: i32, %world: !mpi.comm) -> !mpi.request {
  %m = memref.alloc() : memref<4xf32>
  %request = "mpi.isend"(%m, %rank, %rank, %world) : (memref<4xf32>, i32, i32, !mpi.comm) -> !mpi.request
  return %request : !mpi.request
}
