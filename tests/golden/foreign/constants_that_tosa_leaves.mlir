// FLAGS: --bufferization-pipeline
func.func @f(%i: index) -> f32 {
  %shape = "tosa.const_shape"() <{values = dense<2> : tensor<1xindex>}> : () -> !tosa.shape<1>
  %dead = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %used = "tosa.const"() <{values = dense<[1.0, 2.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %x = tensor.extract %used[%i] : tensor<2xf32>
  return %x : f32
}
