// FLAGS: --bufferization-pipeline
// MAX-COPIES: 1
// MAX-ALLOCS: 0
// The read-only input goes straight to the output, and is patched there.
func.func @patch(%in: memref<8xi32>, %out: memref<8xi32>, %slot: index, %x: i32) {
  %old = bufferization.to_tensor %in restrict : memref<8xi32> to tensor<8xi32>
  %new = tensor.insert %x into %old[%slot] : tensor<8xi32>
  bufferization.materialize_in_destination %new in restrict writable %out : (tensor<8xi32>, memref<8xi32>) -> ()
  return
}
