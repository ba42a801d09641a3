// FLAGS: --bufferization-pipeline
// MAX-COPIES: 0
// MAX-ALLOCS: 2
// Functions in nested modules are bufferized and freed too.
module @outer {
  module @inner {
    func.func private @twice(%a: tensor<4xi32>) -> tensor<4xi32> {
      %r = arith.addi %a, %a : tensor<4xi32>
      return %r : tensor<4xi32>
    }
    func.func @first(%i: index) -> i32 {
      %c = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
      %r = call @twice(%c) : (tensor<4xi32>) -> tensor<4xi32>
      %x = tensor.extract %r[%i] : tensor<4xi32>
      return %x : i32
    }
  }
}
