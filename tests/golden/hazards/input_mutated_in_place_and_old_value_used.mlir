// FLAGS: --bufferization-pipeline
// INVALID: uses a tensor whose
// An exported in-place op: the argument buffer is read as a tensor, overwritten, and the old value is still needed.
func.func @square_(%x: memref<2xi32>) -> tensor<2xi32> {
  %old = bufferization.to_tensor %x restrict writable : memref<2xi32> to tensor<2xi32>
  %new_e = tensor.empty() : tensor<2xi32>
  %new = linalg.mul ins(%old, %old : tensor<2xi32>, tensor<2xi32>) outs(%new_e : tensor<2xi32>) -> tensor<2xi32>
  bufferization.materialize_in_destination %new in writable %x : (tensor<2xi32>, memref<2xi32>) -> ()
  %sum_e = tensor.empty() : tensor<2xi32>
  %sum = linalg.add ins(%old, %new : tensor<2xi32>, tensor<2xi32>) outs(%sum_e : tensor<2xi32>) -> tensor<2xi32>
  return %sum : tensor<2xi32>
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %k0 = arith.constant 0 : i32
  %k3 = arith.constant 3 : i32
  %x = memref.alloc() : memref<2xi32>
  linalg.fill ins(%k3 : i32) outs(%x : memref<2xi32>)
  %r = call @square_(%x) : (memref<2xi32>) -> tensor<2xi32>
  %shown1 = vector.transfer_read %r[%c0], %k0 {in_bounds = [true]} : tensor<2xi32>, vector<2xi32>
  vector.print %shown1 : vector<2xi32>
  %shown2 = vector.transfer_read %x[%c0], %k0 {in_bounds = [true]} : memref<2xi32>, vector<2xi32>
  vector.print %shown2 : vector<2xi32>
  return
}
