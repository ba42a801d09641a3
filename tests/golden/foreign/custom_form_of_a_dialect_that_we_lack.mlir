// ERROR: --mlir-print-op-generic
func.func @f(%t: tensor<2xf32>) {
  %0 = tm_tensor.scatter outs(%t : tensor<2xf32>)
  return
}
