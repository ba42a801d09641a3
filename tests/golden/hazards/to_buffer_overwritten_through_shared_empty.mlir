// FLAGS: --bufferization-pipeline
// EXPECT: 1
// EXPECT: 9
// The buffer that to_buffer gave out is overwritten by a later op with the same destination.
func.func private @kernel(%m: memref<2xi32>) {
  %i1 = arith.constant 1 : i32
  linalg.fill ins(%i1 : i32) outs(%m : memref<2xi32>)
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %i9 = arith.constant 9 : i32
  %e = tensor.empty() : tensor<2xi32>
  %m = bufferization.to_buffer %e : tensor<2xi32> to memref<2xi32>
  call @kernel(%m) : (memref<2xi32>) -> ()
  %u = linalg.fill ins(%i9 : i32) outs(%e : tensor<2xi32>) -> tensor<2xi32>
  %a = memref.load %m[%c0] : memref<2xi32>
  %b = tensor.extract %u[%c0] : tensor<2xi32>
  vector.print %a : i32
  vector.print %b : i32
  return
}
