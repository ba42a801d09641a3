// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// MAX-COPIES: 1
// The read comes before the write in the text, but after it on the next trip.
func.func @f(%t: tensor<4xf32>, %lo: index, %hi: index, %step: index) {
  scf.for %i = %lo to %hi step %step {
    %x = tensor.extract %t[%lo] : tensor<4xf32>
    %y = arith.addf %x, %x : f32
    %new = tensor.insert %y into %t[%lo] : tensor<4xf32>
    %z = tensor.extract %new[%i] : tensor<4xf32>
    vector.print %z : f32
  }
  return
}
