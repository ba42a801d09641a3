// FLAGS: --bufferization-pipeline=minimize-peak
// The scores of each layer exist only in slices, although small row sums lie between their ops.
!rows = tensor<64x4xf32>
!scores = tensor<64x256xf32>
func.func @layers(%x: !rows, %keys: tensor<4x256xf32>, %values: tensor<256x4xf32>, %count: index) -> !rows {
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %layer = %c0 to %count step %c1 iter_args(%queries = %x) -> !rows {
    %e0 = tensor.empty() : !scores
    %z0 = linalg.fill ins(%zero : f32) outs(%e0 : !scores) -> !scores
    %scores = linalg.matmul ins(%queries, %keys : !rows, tensor<4x256xf32>) outs(%z0 : !scores) -> !scores
    %weights = linalg.softmax dimension(1) ins(%scores : !scores) outs(%e0 : !scores) -> !scores
    %e1 = tensor.empty() : tensor<64xf32>
    %z1 = linalg.fill ins(%zero : f32) outs(%e1 : tensor<64xf32>) -> tensor<64xf32>
    %most = linalg.reduce { arith.maximumf } ins(%weights : !scores) outs(%z1 : tensor<64xf32>) dimensions = [1]
    %spread = linalg.broadcast ins(%most : tensor<64xf32>) outs(%e0 : !scores) dimensions = [1]
    %scaled = linalg.div ins(%weights, %spread : !scores, !scores) outs(%e0 : !scores) -> !scores
    %e2 = tensor.empty() : !rows
    %z2 = linalg.fill ins(%zero : f32) outs(%e2 : !rows) -> !rows
    %next = linalg.matmul ins(%scaled, %values : !scores, tensor<256x4xf32>) outs(%z2 : !rows) -> !rows
    scf.yield %next : !rows
  }
  return %y : !rows
}
