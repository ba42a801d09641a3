// FLAGS: --split-input-file --verify-diagnostics
// expected-error @+1 {{dimension-rank mismatch}}
func.func private @f(tensor<8x8xf32, #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>>)

// -----

// expected-error @+1 {{unexpected position bitwidth}}
func.func private @f(tensor<8x8xf32, #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 7}>>)

// -----

// expected-error @+1 {{before singleton level}}
func.func private @f(tensor<8x8xf32, #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : singleton)}>>)

// -----

// expected-error @+1 {{can only be leading}}
func.func private @f(tensor<8x8xf32, #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : batch)}>>)

// -----

// expected-error @+1 {{failed to infer lvlToDim}}
func.func private @f(tensor<8x8xf32, #sparse_tensor.encoding<{map = (i, j) -> (i + j : dense, j : compressed)}>>)

// -----

// expected-error @+1 {{use of undeclared identifier 'k'}}
func.func private @f(tensor<8x8xf32, #sparse_tensor.encoding<{map = (i, j) -> (i : dense, k : compressed)}>>)

// -----

// expected-error @+1 {{implicit value must be zero}}
func.func private @f(tensor<8x8xf32, #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), implicitVal = 1.0 : f32}>>)

// -----

// expected-error @+1 {{explicit value type mismatch}}
func.func private @f(tensor<8x8xf32, #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), explicitVal = 1 : i32}>>)

// -----

func.func @f(%t: tensor<4xf64>) {
  // expected-error @+1 {{must be sparse tensor}}
  %0 = sparse_tensor.number_of_entries %t : tensor<4xf64>
  return
}

// -----

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
!csr = tensor<4x8xf64, #csr>
func.func @f(%t: !csr) {
  // expected-error @+1 {{mismatch in dimension 1}}
  %0 = sparse_tensor.convert %t : !csr to tensor<4x9xf64>
  return
}

// -----

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
!csr = tensor<4x8xf64, #csr>
func.func @f(%t: !csr) {
  // expected-error @+1 {{level is out of bounds}}
  %0 = sparse_tensor.positions %t {level = 2 : index} : !csr to memref<?xindex>
  return
}

// -----

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
!csr = tensor<4x8xf64, #csr>
func.func @f(%p: tensor<5xindex>, %v: tensor<6xf64>) {
  // expected-error @+1 {{inconsistent number of fields}}
  %0 = sparse_tensor.assemble (%p), %v : (tensor<5xindex>), tensor<6xf64> to !csr
  return
}

// -----

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
!csr = tensor<4x8xf64, #csr>
func.func @f(%t: !csr) {
  // expected-error @+1 {{Unmatched number of arguments}}
  sparse_tensor.foreach in %t : !csr do {
  ^bb0(%i: index, %v: f64):
  }
  return
}
