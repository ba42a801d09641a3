// FLAGS: --op-models=golden/foreign/ops.toml --buffer-deallocation-pipeline
!m = memref<4xf32>
func.func @one_kind(%c: i1, %x: f32, %i: index) {
  %0 = scf.if %c -> !m {
    %a = "x.alloc"() : () -> !m
    scf.yield %a : !m
  } else {
    %b = "x.alloc"() : () -> !m
    scf.yield %b : !m
  }
  memref.store %x, %0[%i] : !m
  return
}
func.func @two_kinds(%c: i1) -> !m {
  %a = "x.make"() : () -> !m
  %b = memref.alloc() : !m
  %0 = arith.select %c, %a, %b : !m
  return %0 : !m
}
