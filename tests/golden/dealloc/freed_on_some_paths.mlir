// FLAGS: --buffer-deallocation-pipeline
// ERROR: some paths only
func.func private @use(memref<4xf32>)
func.func @f(%c: i1) {
  %a = memref.alloc() : memref<4xf32>
  call @use(%a) : (memref<4xf32>) -> ()
  scf.if %c {
    memref.dealloc %a : memref<4xf32>
  }
  return
}
