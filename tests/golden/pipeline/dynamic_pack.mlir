// FLAGS: --bufferization-pipeline
// Packing and unpacking with a tile size that is known only at run time.
func.func @packdyn(%a: tensor<?x?xf32>, %t: index, %d: tensor<?x?x?xf32>, %p: f32, %o: tensor<?x?xf32>) -> (tensor<?x?x?xf32>, tensor<?x?xf32>) {
  %r = linalg.pack %a padding_value(%p : f32) inner_dims_pos = [1] inner_tiles = [%t] into %d : tensor<?x?xf32> -> tensor<?x?x?xf32>
  %u = linalg.unpack %r inner_dims_pos = [1] inner_tiles = [%t] into %o : tensor<?x?x?xf32> -> tensor<?x?xf32>
  return %r, %u : tensor<?x?x?xf32>, tensor<?x?xf32>
}
