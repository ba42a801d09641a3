// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// MAX-COPIES: 1
// Only the case that is handed the constant needs a copy to write to.
func.func @f(%t: tensor<2xi32>, %k: i32, %i: index) -> tensor<2xi32> {
  %c = arith.constant dense<[1, 2]> : tensor<2xi32>
  cf.switch %k : i32, [default: ^keep(%t : tensor<2xi32>), 0: ^none, 1: ^write(%i, %c : index, tensor<2xi32>)]
^keep(%a: tensor<2xi32>):
  return %a : tensor<2xi32>
^none:
  return %t : tensor<2xi32>
^write(%j: index, %b: tensor<2xi32>):
  %new = tensor.insert %k into %b[%j] : tensor<2xi32>
  return %new : tensor<2xi32>
}
