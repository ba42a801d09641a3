// FLAGS: --one-shot-bufferize=bufferize-function-boundaries --cse --canonicalize
// MAX-ALLOCS: 0
// A tile that is put back where it came from is updated in place.
func.func @f(%t: tensor<64xf32>) -> tensor<64xf32> {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %r = scf.for %i = %c0 to %c64 step %c8 iter_args(%a = %t) -> tensor<64xf32> {
    %s = tensor.extract_slice %a[%i] [8] [1] : tensor<64xf32> to tensor<8xf32>
    %u = linalg.exp ins(%s : tensor<8xf32>) outs(%s : tensor<8xf32>) -> tensor<8xf32>
    %b = tensor.insert_slice %u into %a[%i] [8] [1] : tensor<8xf32> into tensor<64xf32>
    scf.yield %b : tensor<64xf32>
  }
  return %r : tensor<64xf32>
}
