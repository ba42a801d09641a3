// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 1
// Arithmetic on tensors bufferizes, and each step overwrites the one before. The arguments are only read.
func.func @chain(%a: tensor<?xf32>, %b: tensor<?xf32>, %c: tensor<?xi1>) -> tensor<?xf32> {
  %0 = arith.addf %a, %b : tensor<?xf32>
  %1 = math.absf %0 : tensor<?xf32>
  %2 = arith.mulf %1, %1 : tensor<?xf32>
  %3 = arith.select %c, %2, %a : tensor<?xi1>, tensor<?xf32>
  return %3 : tensor<?xf32>
}
