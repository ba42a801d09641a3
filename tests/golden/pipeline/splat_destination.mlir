// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 1
// A constant with one value is filled in, not copied from a global.
func.func @one_hot(%i: index, %x: f32) -> tensor<16xf32> {
  %zero = arith.constant dense<0.0> : tensor<16xf32>
  %r = tensor.insert %x into %zero[%i] : tensor<16xf32>
  return %r : tensor<16xf32>
}
