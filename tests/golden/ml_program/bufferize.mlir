// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
ml_program.global private mutable @state(dense<0.0> : tensor<4xf32>) : tensor<4xf32>
ml_program.global private @weights(#ml_program.extern : tensor<4xf32>) : tensor<4xf32>
ml_program.global private mutable @step(0 : i64) : i64

// The loaded tensor is dead before the store, so only the insertion needs a buffer.
func.func @update(%i: index) {
  %weights = ml_program.global_load_const @weights : tensor<4xf32>
  %old = ml_program.global_load @state : tensor<4xf32>
  %x = tensor.extract %weights[%i] : tensor<4xf32>
  %new = tensor.insert %x into %old[%i] : tensor<4xf32>
  ml_program.global_store @state = %new : tensor<4xf32>
  return
}

// A view of the loaded tensor is read after the store, so the load is copied.
func.func @exchange(%new: tensor<4xf32>, %i: index) -> (f32, i64) {
  %old = ml_program.global_load @state : tensor<4xf32>
  %half = tensor.extract_slice %old[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
  ml_program.global_store @state = %new : tensor<4xf32>
  %x = tensor.extract %half[%i] : tensor<2xf32>
  %step = ml_program.global_load @step : i64
  return %x, %step : f32, i64
}
