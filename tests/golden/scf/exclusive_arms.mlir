// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// MAX-COPIES: 0
// One arm writes and the other reads, but never both.
func.func @f(%t: tensor<4xf32>, %c: i1, %i: index, %x: f32) -> f32 {
  %r = scf.if %c -> f32 {
    %new = tensor.insert %x into %t[%i] : tensor<4xf32>
    %y = tensor.extract %new[%i] : tensor<4xf32>
    scf.yield %y : f32
  } else {
    %y = tensor.extract %t[%i] : tensor<4xf32>
    scf.yield %y : f32
  }
  return %r : f32
}
