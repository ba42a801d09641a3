// FLAGS:
// Each op with a syntax of its own prints as it was read.
memref.global "private" constant @table : memref<2xi32> = dense<[3, 4]> {alignment = 64 : i64}
memref.global @scratch : memref<4xf32> = uninitialized
memref.global "private" @outside : memref<f32>
func.func @storage(%n: index, %x: f32) -> f32 {
  %table = memref.get_global @table : memref<2xi32>
  %heap = memref.alloc(%n) {alignment = 16 : i64} : memref<?xf32>
  %spaced = memref.alloc()[%n] : memref<4xf32, strided<[?]>>
  %grown = memref.realloc %heap(%n) : memref<?xf32> to memref<?xf32>
  %r = memref.alloca_scope -> f32 {
    %cell = memref.alloca() : memref<f32>
    memref.store %x, %cell[] {nontemporal = true} : memref<f32>
    %v = memref.load %cell[] : memref<f32>
    memref.alloca_scope.return %v : f32
  }
  memref.alloca_scope {
    memref.dealloc %grown : memref<?xf32>
  }
  return %r : f32
}
func.func @access(%m: memref<8xf32>, %far: memref<8xf32, 1>, %tag: memref<1xi32>, %i: index, %x: f32) {
  %old = memref.atomic_rmw maximumf %x, %m[%i] : (f32, memref<8xf32>) -> f32
  %older = memref.generic_atomic_rmw %m[%i] : memref<8xf32> {
  ^bb0(%current: f32):
    memref.atomic_yield %current : f32
  }
  memref.prefetch %m[%i], write, locality<2>, instr : memref<8xf32>
  memref.dma_start %m[%i], %far[%i], %i, %tag[%i], %i, %i : memref<8xf32>, memref<8xf32, 1>, memref<1xi32>
  memref.dma_wait %tag[%i], %i : memref<1xi32>
  return
}
func.func @views(%m: memref<4x6xf32>, %bytes: memref<96xi8>, %sizes: memref<1xindex>, %i: index) {
  %row = memref.subview %m[%i, 0] [1, 3] [1, 2] : memref<4x6xf32> to memref<3xf32, strided<[2], offset: ?>>
  %turned = memref.transpose %m (i, j) -> (j, i) : memref<4x6xf32> to memref<6x4xf32, strided<[1, 6]>>
  %split = memref.expand_shape %turned [[0, 1], [2]] output_shape [2, 3, 4]
      : memref<6x4xf32, strided<[1, 6]>> into memref<2x3x4xf32, strided<[3, 1, 6]>>
  %flat = memref.collapse_shape %m [[0, 1]] : memref<4x6xf32> into memref<24xf32>
  %listed = memref.reshape %m(%sizes) : (memref<4x6xf32>, memref<1xindex>) -> memref<?xf32>
  %typed = memref.view %bytes[%i][%i] : memref<96xi8> to memref<?xf32>
  %base, %offset, %size:2, %stride:2 = memref.extract_strided_metadata %m
      : memref<4x6xf32> -> memref<f32>, index, index, index, index, index
  %again = memref.reinterpret_cast %base to offset: [%offset], sizes: [4], strides: [%stride#0]
      : memref<f32> to memref<4xf32, strided<[?], offset: ?>>
  %aligned = memref.assume_alignment %m, 16 : memref<4x6xf32>
  %far = memref.memory_space_cast %m : memref<4x6xf32> to memref<4x6xf32, 1>
  %apart:2 = memref.distinct_objects %m, %bytes : memref<4x6xf32>, memref<96xi8>
  %address = memref.extract_aligned_pointer_as_index %m : memref<4x6xf32> -> index
  return
}
