// FLAGS: --one-shot-bufferize
// ERROR: sparse_tensor ops must be bufferized with the sparsifier
#list = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
func.func @count(%t: tensor<8xf32, #list>) -> index {
  %0 = sparse_tensor.number_of_entries %t : tensor<8xf32, #list>
  return %0 : index
}
