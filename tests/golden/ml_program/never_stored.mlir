// A private global that nothing stores to is not copied, whatever comes between its load and its use.
// MAX-COPIES: 1
ml_program.global private mutable @weights(dense<1> : tensor<2xi32>) : tensor<2xi32>
ml_program.global public mutable @state(dense<2> : tensor<2xi32>) : tensor<2xi32>
func.func private @other()
func.func @f(%i: index) -> (i32, i32) {
  %weights = ml_program.global_load @weights : tensor<2xi32>
  %state = ml_program.global_load @state : tensor<2xi32>
  call @other() : () -> ()
  %a = tensor.extract %weights[%i] : tensor<2xi32>
  %b = tensor.extract %state[%i] : tensor<2xi32>
  return %a, %b : i32, i32
}
