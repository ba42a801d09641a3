// FLAGS: --op-models=golden/foreign/ops.toml --buffer-deallocation-pipeline
// ERROR: another allocator
func.func @f(%c: i1, %x: f32) {
  %0 = scf.if %c -> memref<f32> {
    %a = "x.alloc"() : () -> memref<f32>
    scf.yield %a : memref<f32>
  } else {
    %b = memref.alloc() : memref<f32>
    scf.yield %b : memref<f32>
  }
  memref.store %x, %0[] : memref<f32>
  return
}
