// FLAGS:
// LLVM 19 wrote one type, and until LLVM 21 `to_buffer` was `to_memref`.
func.func @f(%m: memref<4xf32>) -> (memref<4xf32>, memref<4xf32>) {
  %t = bufferization.to_tensor %m restrict writable : memref<4xf32>
  %a = bufferization.to_memref %t read_only : memref<4xf32>
  %b = bufferization.to_memref %t : tensor<4xf32> to memref<4xf32>
  return %a, %b : memref<4xf32>, memref<4xf32>
}
