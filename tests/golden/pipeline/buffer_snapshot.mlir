// FLAGS: --bufferization-pipeline
// MAX-COPIES: 1
// MAX-ALLOCS: 1
// Without `restrict`, the tensor is what the buffer held at that moment.
func.func @old(%m: memref<4xi32>, %i: index, %x: i32) -> i32 {
  %t = bufferization.to_tensor %m : memref<4xi32> to tensor<4xi32>
  memref.store %x, %m[%i] : memref<4xi32>
  %old = tensor.extract %t[%i] : tensor<4xi32>
  return %old : i32
}
