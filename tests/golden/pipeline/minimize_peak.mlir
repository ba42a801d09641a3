// FLAGS: --bufferization-pipeline=minimize-peak
// MAX-COPIES: 0
// The hidden layer exists only in slices.
!ends = tensor<128x8xf32>
!hidden = tensor<128x256xf32>
func.func @mlp(%x: !ends, %up: tensor<8x256xf32>, %down: tensor<256x8xf32>) -> !ends {
  %zero = arith.constant 0.0 : f32
  %e0 = tensor.empty() : !hidden
  %z0 = linalg.fill ins(%zero : f32) outs(%e0 : !hidden) -> !hidden
  %h = linalg.matmul ins(%x, %up : !ends, tensor<8x256xf32>) outs(%z0 : !hidden) -> !hidden
  %a = linalg.tanh ins(%h : !hidden) outs(%e0 : !hidden) -> !hidden
  %e1 = tensor.empty() : !ends
  %z1 = linalg.fill ins(%zero : f32) outs(%e1 : !ends) -> !ends
  %y = linalg.matmul ins(%a, %down : !hidden, tensor<256x8xf32>) outs(%z1 : !ends) -> !ends
  return %y : !ends
}
