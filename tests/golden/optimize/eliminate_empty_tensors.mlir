// FLAGS: --eliminate-empty-tensors
func.func @into_slice(%t: tensor<8xf32>, %x: f32) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %part = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %r = tensor.insert_slice %part into %t[2] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %r : tensor<8xf32>
}

// The offset and the destination move up, in their order.
func.func @late_operands(%i: index, %x: f32) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %part = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %twice = arith.addi %i, %i : index
  %offset = arith.addi %twice, %i : index
  %t = tensor.empty() : tensor<8xf32>
  %r = tensor.insert_slice %part into %t[%offset] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %r : tensor<8xf32>
}

// Stays: the offset is computed from the part.
func.func @offset_from_part(%t: tensor<8xindex>, %i: index) -> tensor<8xindex> {
  %empty = tensor.empty() : tensor<4xindex>
  %part = linalg.fill ins(%i : index) outs(%empty : tensor<4xindex>) -> tensor<4xindex>
  %offset = tensor.extract %part[%i] : tensor<4xindex>
  %r = tensor.insert_slice %part into %t[%offset] [4] [1] : tensor<4xindex> into tensor<8xindex>
  return %r : tensor<8xindex>
}

func.func @into_buffer(%m: memref<4xf32>, %x: f32) {
  %empty = tensor.empty() : tensor<4xf32>
  %all = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  bufferization.materialize_in_destination %all in restrict writable %m : (tensor<4xf32>, memref<4xf32>) -> ()
  return
}

// Stays: the load must see the old contents.
func.func @buffer_read_between(%m: memref<4xf32>, %x: f32, %i: index) -> f32 {
  %empty = tensor.empty() : tensor<4xf32>
  %all = linalg.fill ins(%x : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %old = memref.load %m[%i] : memref<4xf32>
  bufferization.materialize_in_destination %all in restrict writable %m : (tensor<4xf32>, memref<4xf32>) -> ()
  return %old : f32
}
