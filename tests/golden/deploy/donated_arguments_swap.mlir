// FLAGS: --bufferization-pipeline=donate-marked
// Each result is the argument that the other overwrites.
func.func @swap(%a: tensor<2xi32> {tf.aliasing_output = 0 : i32}, %b: tensor<2xi32> {jax.buffer_donor = true})
    -> (tensor<2xi32>, tensor<2xi32>) {
  return %b, %a : tensor<2xi32>, tensor<2xi32>
}
