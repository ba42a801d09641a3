!narrow = tensor<64x16xf32>
!wide = tensor<64x512xf32>
func.func @forward(%x: !narrow, %up: tensor<16x512xf32>, %square: tensor<512x512xf32>, %down: tensor<512x16xf32>) -> !narrow {
  %zero = arith.constant 0.0 : f32
  %wide = tensor.empty() : !wide
  %zeros = linalg.fill ins(%zero : f32) outs(%wide : !wide) -> !wide
  %first = linalg.matmul ins(%x, %up : !narrow, tensor<16x512xf32>) outs(%zeros : !wide) -> !wide loc("encoder")
  %second = linalg.matmul ins(%first, %square : !wide, tensor<512x512xf32>) outs(%zeros : !wide) -> !wide loc("middle")
  %narrow = tensor.empty() : !narrow
  %start = linalg.fill ins(%zero : f32) outs(%narrow : !narrow) -> !narrow
  %third = linalg.matmul ins(%second, %down : !wide, tensor<512x16xf32>) outs(%start : !narrow) -> !narrow loc("decoder")
  %y = call @tail(%third) : (!narrow) -> !narrow
  return %y : !narrow
}

func.func private @tail(%x: !narrow) -> !narrow {
  %empty = tensor.empty() : !narrow
  %y = linalg.exp ins(%x : !narrow) outs(%empty : !narrow) -> !narrow
  return %y : !narrow
}

func.func @spaces(%x: f32) -> (tensor<8xf32>, f32) {
  %c0 = arith.constant 0 : index
  %near = bufferization.alloc_tensor() {memory_space = 3 : i64} : tensor<100xf32>
  %filled = linalg.fill ins(%x : f32) outs(%near : tensor<100xf32>) -> tensor<100xf32>
  %squared = linalg.mul ins(%filled, %filled : tensor<100xf32>, tensor<100xf32>) outs(%filled : tensor<100xf32>) -> tensor<100xf32>
  %y = tensor.extract %squared[%c0] : tensor<100xf32>
  %far = tensor.splat %y : tensor<8xf32>
  return %far, %y : tensor<8xf32>, f32
}
