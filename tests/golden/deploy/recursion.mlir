// FLAGS: --bufferization-pipeline="outputs=caller workspace=caller"
// ERROR: is recursive
func.func private @down(%x: f32, %i: index) -> f32 {
  %t = tensor.splat %x : tensor<2xf32>
  %y = func.call @down(%x, %i) : (f32, index) -> f32
  %u = tensor.insert %y into %t[%i] : tensor<2xf32>
  %c0 = arith.constant 0 : index
  %z = tensor.extract %u[%c0] : tensor<2xf32>
  return %z : f32
}
