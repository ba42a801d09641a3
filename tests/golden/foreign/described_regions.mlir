// FLAGS: --op-models=golden/foreign/ops.toml --bufferization-pipeline
!t = tensor<4xf32>
func.func @once(%t: !t, %x: f32, %i: index) -> (f32, f32) {
  %0 = "x.once"(%t) ({
  ^bb0(%a: !t):
    %b = tensor.insert %x into %a[%i] : !t
    "x.yield"(%b) : (!t) -> ()
  }) : (!t) -> !t
  %old = tensor.extract %t[%i] : !t
  %new = tensor.extract %0[%i] : !t
  return %old, %new : f32, f32
}
func.func @repeatedly(%t: !t, %x: f32, %n: index) -> f32 {
  %0 = "x.loop"(%n, %t) ({
  ^bb0(%i: index, %a: !t):
    %b = tensor.insert %x into %a[%i] : !t
    "x.yield"(%b) : (!t) -> ()
  }) : (index, !t) -> !t
  %new = tensor.extract %0[%n] : !t
  return %new : f32
}
func.func @later(%t: !t, %x: f32, %i: index) -> f32 {
  %ticket = "x.task"(%t) ({
  ^bb0(%a: !t):
    %e = tensor.extract %a[%i] : !t
    vector.print %e : f32
    "x.yield"() : () -> ()
  }) : (!t) -> i64
  %0 = tensor.insert %x into %t[%i] : !t
  "x.wait"(%ticket) : (i64) -> ()
  %new = tensor.extract %0[%i] : !t
  return %new : f32
}
