// FLAGS: --buffer-deallocation-simplification
// %a is surely retained, so it only hands on its flag; %b can alias nothing that is retained.
func.func @f(%m: memref<4xf32>, %c: i1, %d: i1) -> (memref<4xf32>, i1, i1) {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  %r:2 = bufferization.dealloc (%a, %b : memref<4xf32>, memref<4xf32>) if (%c, %d) retain (%a, %m : memref<4xf32>, memref<4xf32>)
  return %a, %r#0, %r#1 : memref<4xf32>, i1, i1
}
