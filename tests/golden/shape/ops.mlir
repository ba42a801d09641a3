// FLAGS:
shape.function_library @library {
  func @same(%arg: !shape.value_shape) -> !shape.shape {
    %0 = shape_of %arg : !shape.value_shape -> !shape.shape
    return %0 : !shape.shape
  }
} mapping {my.op = @same}

shape.func @all(%t: tensor<?x4xf32>, %i: index, %p: i1) -> !shape.size {
  %s = shape.const_shape [1, 2, 3] : !shape.shape
  %e = shape.const_shape {note} [4, 5] : tensor<2xindex>
  %scalar = shape.const_shape [] : tensor<0xindex>
  %n = shape.const_size 7
  %of = shape.shape_of %t : tensor<?x4xf32> -> tensor<?xindex>
  %0 = shape.add %n, %i : !shape.size, index -> !shape.size
  %1 = shape.mul %i, %i : index, index -> index
  %2 = shape.div %n, %n : !shape.size, !shape.size -> !shape.size
  %3 = shape.broadcast %s, %e {error = "no"} : !shape.shape, tensor<2xindex> -> !shape.shape
  %4 = shape.shape_eq %s, %e : !shape.shape, tensor<2xindex>
  %5 = shape.from_extents %n, %i : !shape.size, index
  %6 = shape.from_extent_tensor %e : tensor<2xindex>
  %7 = shape.is_broadcastable %e, %of : tensor<2xindex>, tensor<?xindex>
  %8 = shape.rank %of : tensor<?xindex> -> index
  %9 = shape.to_extent_tensor %s : !shape.shape -> tensor<3xindex>
  %10 = shape.dim %t, %i : tensor<?x4xf32>, index -> index
  %11 = shape.get_extent %s, %n : !shape.shape, !shape.size -> !shape.size
  %12 = shape.index_to_size %i
  %13 = shape.size_to_index %n : !shape.size
  %14 = shape.max %s, %s : !shape.shape, !shape.shape -> !shape.shape
  %15 = shape.min %n, %n : !shape.size, !shape.size -> !shape.size
  %16 = shape.meet %s, %e, error = "differ" : !shape.shape, tensor<2xindex> -> !shape.shape
  %17 = shape.num_elements %s : !shape.shape -> !shape.size
  %18 = shape.with_shape %t, %s : tensor<?x4xf32>, !shape.shape
  %19 = shape.value_of %18 : tensor<?x4xf32>
  %20 = shape.value_as_shape %18 : !shape.value_shape -> !shape.shape
  %21 = "shape.debug_print"(%s) : (!shape.shape) -> !shape.shape
  %head, %tail = "shape.split_at"(%s, %i) : (!shape.shape, index) -> (!shape.shape, !shape.shape)
  %22 = shape.concat %head, %tail : !shape.shape, !shape.shape -> !shape.shape
  %23 = shape.any %s, %e : !shape.shape, tensor<2xindex> -> !shape.shape
  %w0 = shape.cstr_broadcastable %s, %e : !shape.shape, tensor<2xindex>
  %w1 = shape.cstr_eq %s, %s : !shape.shape, !shape.shape
  %w2 = shape.const_witness true
  %w3 = shape.cstr_require %p, "must hold"
  %w = shape.assuming_all %w0, %w1, %w2, %w3
  shape.assuming %w {
  } {note}
  %r = shape.assuming %w -> !shape.size {
    %count = shape.reduce(%s, %n) : !shape.shape -> !shape.size {
    ^bb0(%index: index, %extent: !shape.size, %product: !shape.size):
      %next = shape.mul %product, %extent : !shape.size, !shape.size -> !shape.size
      shape.yield %next : !shape.size
    } {note}
    shape.assuming_yield %count : !shape.size
  }
  shape.return %r : !shape.size
}
