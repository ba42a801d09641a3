// FLAGS: --mlir-print-op-generic --mlir-print-local-scope
// The generic form shows the region and the indexing maps that each op implies.
func.func @named(
    %in1: tensor<?xi8>, %out1: tensor<?xi32>,
    %in2: tensor<?x?xi8>, %out2: tensor<?x?xi32>,
    %in3: tensor<?x?x?xi8>, %out3: tensor<?x?x?xi32>,
    %in4: tensor<?x?x?x?xi8>, %out4: tensor<?x?x?x?xi32>,
    %in5: tensor<?x?x?x?x?xi8>, %out5: tensor<?x?x?x?x?xi32>,
    %zero: i32, %bound: f64, %floats: tensor<?x?xf32>) {
  %0 = linalg.batch_matvec
    ins(%in3, %in2 : tensor<?x?x?xi8>, tensor<?x?xi8>)
    outs(%out2 : tensor<?x?xi32>) -> tensor<?x?xi32>
  %1 = linalg.batch_vecmat
    ins(%in2, %in3 : tensor<?x?xi8>, tensor<?x?x?xi8>)
    outs(%out2 : tensor<?x?xi32>) -> tensor<?x?xi32>
  %2 = linalg.vecmat
    ins(%in1, %in2 : tensor<?xi8>, tensor<?x?xi8>)
    outs(%out1 : tensor<?xi32>) -> tensor<?xi32>
  %3 = linalg.conv_1d
    ins(%in1, %in1 : tensor<?xi8>, tensor<?xi8>)
    outs(%out1 : tensor<?xi32>) -> tensor<?xi32>
  %4 = linalg.conv_2d
    ins(%in2, %in2 : tensor<?x?xi8>, tensor<?x?xi8>)
    outs(%out2 : tensor<?x?xi32>) -> tensor<?x?xi32>
  %5 = linalg.conv_3d
    ins(%in3, %in3 : tensor<?x?x?xi8>, tensor<?x?x?xi8>)
    outs(%out3 : tensor<?x?x?xi32>) -> tensor<?x?x?xi32>
  %6 = linalg.conv_2d_nchw_fchw {dilations = dense<3> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>}
    ins(%in4, %in4 : tensor<?x?x?x?xi8>, tensor<?x?x?x?xi8>)
    outs(%out4 : tensor<?x?x?x?xi32>) -> tensor<?x?x?x?xi32>
  %7 = linalg.conv_2d_nhwc_fhwc_q {dilations = dense<3> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>}
    ins(%in4, %in4, %zero, %zero : tensor<?x?x?x?xi8>, tensor<?x?x?x?xi8>, i32, i32)
    outs(%out4 : tensor<?x?x?x?xi32>) -> tensor<?x?x?x?xi32>
  %8 = linalg.conv_2d_nhwc_hwcf_q {dilations = dense<3> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>}
    ins(%in4, %in4, %zero, %zero : tensor<?x?x?x?xi8>, tensor<?x?x?x?xi8>, i32, i32)
    outs(%out4 : tensor<?x?x?x?xi32>) -> tensor<?x?x?x?xi32>
  %9 = linalg.conv_2d_nhwgc_gfhwc_q {dilations = dense<3> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>}
    ins(%in5, %in5, %zero, %zero : tensor<?x?x?x?x?xi8>, tensor<?x?x?x?x?xi8>, i32, i32)
    outs(%out5 : tensor<?x?x?x?x?xi32>) -> tensor<?x?x?x?x?xi32>
  %10 = linalg.conv_3d_ndhwc_dhwcf_q {dilations = dense<3> : tensor<3xi64>, strides = dense<2> : tensor<3xi64>}
    ins(%in5, %in5, %zero, %zero : tensor<?x?x?x?x?xi8>, tensor<?x?x?x?x?xi8>, i32, i32)
    outs(%out5 : tensor<?x?x?x?x?xi32>) -> tensor<?x?x?x?x?xi32>
  %11 = linalg.depthwise_conv_2d_nhwc_hwc_q {dilations = dense<3> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>}
    ins(%in4, %in3, %zero, %zero : tensor<?x?x?x?xi8>, tensor<?x?x?xi8>, i32, i32)
    outs(%out4 : tensor<?x?x?x?xi32>) -> tensor<?x?x?x?xi32>
  %12 = linalg.depthwise_conv_2d_nhwc_hwcm_q {dilations = dense<3> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>}
    ins(%in4, %in4, %zero, %zero : tensor<?x?x?x?xi8>, tensor<?x?x?x?xi8>, i32, i32)
    outs(%out5 : tensor<?x?x?x?x?xi32>) -> tensor<?x?x?x?x?xi32>
  %13 = linalg.quantized_matmul
    ins(%in2, %in2, %zero, %zero : tensor<?x?xi8>, tensor<?x?xi8>, i32, i32)
    outs(%out2 : tensor<?x?xi32>) -> tensor<?x?xi32>
  %14 = linalg.quantized_batch_matmul
    ins(%in3, %in3, %zero, %zero : tensor<?x?x?xi8>, tensor<?x?x?xi8>, i32, i32)
    outs(%out3 : tensor<?x?x?xi32>) -> tensor<?x?x?xi32>
  %copy = linalg.copy {cast = #linalg.type_fn<cast_unsigned>} ins(%in1 : tensor<?xi8>) outs(%out1 : tensor<?xi32>) -> tensor<?xi32>
  %random = linalg.fill_rng_2d ins(%bound, %bound, %zero : f64, f64, i32) outs(%floats : tensor<?x?xf32>) -> tensor<?x?xf32>
  %erf = linalg.elementwise kind=#linalg.elementwise_kind<erf> ins(%floats : tensor<?x?xf32>) outs(%floats : tensor<?x?xf32>) -> tensor<?x?xf32>
  return
}
