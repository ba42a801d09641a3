// FLAGS: --canonicalize
// Repeated buffers are merged, and those that are never freed are dropped.
func.func @dealloc(%a: memref<2xi8>, %b: memref<2xi8>, %kept: memref<2xi8>, %p: i1, %q: i1) -> (i1, i1) {
  %false = arith.constant false
  %r:2 = bufferization.dealloc (%a, %b, %a : memref<2xi8>, memref<2xi8>, memref<2xi8>) if (%p, %false, %q)
      retain (%kept, %kept : memref<2xi8>, memref<2xi8>)
  return %r#0, %r#1 : i1, i1
}
// The other buffer may be the source, so the clone must outlive it.
func.func @clone_stays(%m: memref<f32>, %other: memref<f32>) -> f32 {
  %c = bufferization.clone %m : memref<f32> to memref<f32>
  memref.dealloc %other : memref<f32>
  %x = memref.load %c[] : memref<f32>
  memref.dealloc %c : memref<f32>
  return %x : f32
}
// The load must see the store, so it cannot read the tensor instead.
func.func @written_buffer(%t: tensor<f32>, %x: f32) -> f32 {
  %m = bufferization.to_buffer %t : tensor<f32> to memref<f32>
  memref.store %x, %m[] : memref<f32>
  %y = memref.load %m[] : memref<f32>
  return %y : f32
}
