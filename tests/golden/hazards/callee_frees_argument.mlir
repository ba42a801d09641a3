// FLAGS: --bufferization-pipeline
// EXPECT: 1
// A free in a callee is neither honoured nor refused, so the caller frees the buffer again.
func.func private @consume(%m: memref<2xi32>) {
  %c0 = arith.constant 0 : index
  %a = memref.load %m[%c0] : memref<2xi32>
  vector.print %a : i32
  memref.dealloc %m : memref<2xi32>
  return
}
func.func @main() {
  %i1 = arith.constant 1 : i32
  %m = memref.alloc() : memref<2xi32>
  linalg.fill ins(%i1 : i32) outs(%m : memref<2xi32>)
  call @consume(%m) : (memref<2xi32>) -> ()
  return
}
