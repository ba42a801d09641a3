// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 0
// A global that is loaded, changed and stored is changed where it lies.
ml_program.global private mutable @counts(dense<0> : tensor<8xi32>) : tensor<8xi32>
func.func @reset(%slot: index) {
  %zero = arith.constant 0 : i32
  %old = ml_program.global_load @counts : tensor<8xi32>
  %new = tensor.insert %zero into %old[%slot] : tensor<8xi32>
  ml_program.global_store @counts = %new : tensor<8xi32>
  return
}
