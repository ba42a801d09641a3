// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// MAX-COPIES: 0
// A fill ignores the old contents, so the conflict costs an allocation but no copy.
func.func @f(%t: tensor<?xf32>, %x: f32) -> (tensor<?xf32>, tensor<?xf32>) {
  %new = linalg.fill ins(%x : f32) outs(%t : tensor<?xf32>) -> tensor<?xf32>
  return %new, %t : tensor<?xf32>, tensor<?xf32>
}
