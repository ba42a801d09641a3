// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// MAX-COPIES: 0
func.func @sum(%t: tensor<?xf32>, %i: index) -> f32 {
  %c1 = arith.constant 1 : index
  %more = arith.cmpi sge, %i, %c1 : index
  cf.cond_br %more, ^recur, ^done
^recur:
  %j = arith.subi %i, %c1 : index
  %rest = call @sum(%t, %j) : (tensor<?xf32>, index) -> f32
  %x = tensor.extract %t[%j] : tensor<?xf32>
  %all = arith.addf %rest, %x : f32
  return %all : f32
^done:
  %zero = arith.constant 0.0 : f32
  return %zero : f32
}
