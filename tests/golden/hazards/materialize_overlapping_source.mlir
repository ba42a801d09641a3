// FLAGS: --bufferization-pipeline
// INVALID: copies a tensor to
// A reversed slice of a buffer is materialized in that buffer by one overlapping copy.
memref.global "private" @g : memref<4xi32> = dense<[1,2,3,4]>
func.func @main() {
  %c0 = arith.constant 0 : index
  %m = memref.get_global @g : memref<4xi32>
  %t = bufferization.to_tensor %m restrict : memref<4xi32> to tensor<4xi32>
  %s = tensor.extract_slice %t[3][4][-1] : tensor<4xi32> to tensor<4xi32>
  bufferization.materialize_in_destination %s in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %v = vector.load %m[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %v : vector<4xi32>
  return
}
