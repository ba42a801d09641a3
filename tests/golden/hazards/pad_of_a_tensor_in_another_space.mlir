// FLAGS: --bufferization-pipeline
// The padded buffer must be in space 3, as under --one-shot-bufferize.
func.func @edge(%v: i32, %n: index) -> i32 {
  %c5 = arith.constant 5 : index
  %c8 = arith.constant 8 : index
  %k0 = arith.constant 0 : i32
  %e = bufferization.alloc_tensor(%n) {memory_space = 3 : i64} : tensor<?xi32>
  %f = linalg.fill ins(%v : i32) outs(%e : tensor<?xi32>) -> tensor<?xi32>
  %high = arith.subi %c8, %n : index
  %p = tensor.pad %f low[0] high[%high] {
  ^bb0(%i: index):
    tensor.yield %k0 : i32
  } : tensor<?xi32> to tensor<8xi32>
  %r = tensor.extract %p[%c5] : tensor<8xi32>
  return %r : i32
}
