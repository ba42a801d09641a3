// FLAGS: --split-input-file --verify-diagnostics
func.func @spare_tile(%a: tensor<8xf32>, %b: tensor<3x4xf32>) {
  // expected-error @+1 {{packed domain value}}
  %0 = linalg.pack %a inner_dims_pos = [0] inner_tiles = [4] into %b : tensor<8xf32> -> tensor<3x4xf32>
  return
}

// -----

func.func @dynamic_against_static(%a: tensor<?x4xf32>, %b: tensor<4x8xf32>) {
  // expected-error @+1 {{doesn't match}}
  %0 = linalg.transpose ins(%a : tensor<?x4xf32>) outs(%b : tensor<4x8xf32>) permutation = [1, 0]
  return
}

// -----

func.func @winograd_tile(%a: tensor<2x3x3x5xf32>, %b: tensor<4x4x5x2xf32>) {
  // expected-error @+1 {{the output shape is not expected}}
  %0 = linalg.winograd_filter_transform fmr(F_4_3) ins(%a : tensor<2x3x3x5xf32>) outs(%b : tensor<4x4x5x2xf32>) -> tensor<4x4x5x2xf32>
  return
}

// -----

func.func @other_memoized_maps(%a: memref<?xf32>) {
  // expected-error @+1 {{differs from the maps that the op implies}}
  linalg.conv_1d {linalg.memoized_indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>]}
    ins(%a, %a : memref<?xf32>, memref<?xf32>) outs(%a : memref<?xf32>)
  return
}
