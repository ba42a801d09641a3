// FLAGS: --op-models=golden/foreign/ops.toml --bufferization-pipeline
!t = tensor<4xf32>
func.func @segment(%keys: !t, %a: !t, %b: !t) -> (!t, !t, !t) {
  %0:2 = "x.sort"(%keys, %a, %b) <{operandSegmentSizes = array<i32: 1, 2>}> : (!t, !t, !t) -> (!t, !t)
  %1:2 = "x.all"(%keys, %0#0, %0#1) : (!t, !t, !t) -> (!t, !t)
  return %1#0, %1#1, %a : !t, !t, !t
}
func.func @appended(%state: !t, %n: index) -> tensor<?xf64> {
  %0 = "x.probs"(%state, %n) <{operandSegmentSizes = array<i32: 1, 1, 0>}> : (!t, index) -> tensor<?xf64>
  return %0 : tensor<?xf64>
}
