// FLAGS: --bufferization-pipeline
func.func @properties() -> tensor<4xf32> {
  %0 = bufferization.alloc_tensor() <{memory_space = 0 : i64}> : tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func @pack(%plain: memref<4xf32>) {
  %tiles = memref.alloc() : memref<2x2xf32>
  linalg.pack %plain inner_dims_pos = [0] inner_tiles = [2] into %tiles : memref<4xf32> -> memref<2x2xf32>
  linalg.unpack %tiles inner_dims_pos = [0] inner_tiles = [2] into %plain : memref<2x2xf32> -> memref<4xf32>
  return
}
