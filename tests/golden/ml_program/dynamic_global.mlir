// FLAGS: --one-shot-bufferize
// ERROR: static shape
ml_program.global private mutable @state(dense<0.0> : tensor<4xf32>) : tensor<?xf32>
