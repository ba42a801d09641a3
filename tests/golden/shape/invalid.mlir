// FLAGS: --split-input-file --verify-diagnostics
// expected-error @+1 {{inferred type}}
%0 = shape.const_shape [1, 2] : tensor<3xindex>

// -----

func.func @f(%s: !shape.shape) {
  // expected-error @+1 {{must be of type `size`}}
  %0 = shape.rank %s : !shape.shape -> index
  return
}

// -----

func.func @f(%s: !shape.shape) {
  // expected-error @+1 {{must be of type `shape`}}
  %0 = shape.broadcast %s, %s : !shape.shape, !shape.shape -> tensor<?xindex>
  return
}

// -----

func.func @f(%t: tensor<2x3xf32>) {
  // expected-error @+1 {{inferred type}}
  %0 = shape.shape_of %t : tensor<2x3xf32> -> tensor<3xindex>
  return
}

// -----

func.func @f(%s: !shape.shape, %i: index) {
  // expected-error @+1 {{requires all sizes or shapes}}
  %0 = shape.meet %s, %i : !shape.shape, index -> index
  return
}

// -----

func.func @f(%a: tensor<2xindex>, %b: tensor<3xindex>) {
  // expected-error @+1 {{unequal shape cardinality}}
  %0 = shape.meet %a, %b : tensor<2xindex>, tensor<3xindex> -> tensor<?xindex>
  return
}

// -----

func.func @f(%s: !shape.shape) {
  // expected-error @+1 {{at least 2 input shapes}}
  %0 = shape.cstr_broadcastable %s : !shape.shape
  return
}

// -----

func.func @f(%s: !shape.shape) {
  // expected-error @+1 {{argument 1 of ReduceOp body}}
  shape.reduce(%s) : !shape.shape {
  ^bb0(%i: index, %extent: index):
    shape.yield
  }
  return
}

// -----

// expected-error @+1 {{does not refer to}}
module attributes {shape.lib = [@f]} {
  func.func private @f()
}
