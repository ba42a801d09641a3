// FLAGS: --allow-unregistered-dialect --canonicalize --buffer-deallocation-pipeline --plan-memory
// A layout that has no strides passes through, and its buffer stays out of every arena.
func.func @f(%x: f32, %i: index) -> f32 {
  %a = memref.alloc() : memref<2x4xf32, #d.shard<16x4>, #d.l1>
  %b = memref.alloc() : memref<2x4xf32, #d.shard<16x4>, #d.l1>
  memref.store %x, %a[%i, %i] : memref<2x4xf32, #d.shard<16x4>, #d.l1>
  memref.copy %a, %b : memref<2x4xf32, #d.shard<16x4>, #d.l1> to memref<2x4xf32, #d.shard<16x4>, #d.l1>
  %y = memref.load %b[%i, %i] : memref<2x4xf32, #d.shard<16x4>, #d.l1>
  return %y : f32
}
