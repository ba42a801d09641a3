// FLAGS: --bufferization-pipeline
// MAX-COPIES: 1
// MAX-ALLOCS: 1
// Affine loops and conditions carry tensors. The argument is read-only, so it is copied once.
func.func @evens(%t: tensor<8xi32> {bufferization.writable = false}, %x: i32) -> tensor<8xi32> {
  %r = affine.for %i = 0 to 8 iter_args(%s = %t) -> tensor<8xi32> {
    %next = affine.if affine_set<(i) : (i mod 2 == 0)>(%i) -> tensor<8xi32> {
      %new = tensor.insert %x into %s[%i] : tensor<8xi32>
      affine.yield %new : tensor<8xi32>
    } else {
      affine.yield %s : tensor<8xi32>
    }
    affine.yield %next : tensor<8xi32>
  }
  return %r : tensor<8xi32>
}
