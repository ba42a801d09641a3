// FLAGS: --bufferization-pipeline
// A parallel loop that reduces tensors becomes a sequential one.
func.func @par(%a: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.parallel (%i) = (%c0) to (%c4) step (%c1) init (%a) -> tensor<4xf32> {
    scf.reduce(%a : tensor<4xf32>) {
    ^bb0(%x: tensor<4xf32>, %y: tensor<4xf32>):
      %s = arith.addf %x, %y : tensor<4xf32>
      scf.reduce.return %s : tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}
