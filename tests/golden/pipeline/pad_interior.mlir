// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 1
// The whole chain runs in the interior of the padded tensor, although its end is read again afterwards.
func.func @padded(%a: tensor<6x6xf32>, %i: index) -> (tensor<8x8xf32>, f32) {
  %zero = arith.constant 0.0 : f32
  %0 = arith.addf %a, %a : tensor<6x6xf32>
  %1 = arith.mulf %0, %a : tensor<6x6xf32>
  %p = tensor.pad %1 low[1, 1] high[1, 1] {
  ^bb0(%r: index, %c: index):
    tensor.yield %zero : f32
  } : tensor<6x6xf32> to tensor<8x8xf32>
  %x = tensor.extract %1[%i, %i] : tensor<6x6xf32>
  return %p, %x : tensor<8x8xf32>, f32
}
