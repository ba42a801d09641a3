// FLAGS: --split-input-file --verify-diagnostics
func.func @loop_index_as_symbol() {
  affine.for %i = 0 to 4 {
    // expected-error @+1 {{operand cannot be used as a symbol}}
    affine.for %j = 0 to %i {
    }
  }
  return
}

// -----

func.func @loaded_subscript(%m: memref<4xindex>) {
  affine.for %i = 0 to 4 {
    %j = affine.load %m[%i] : memref<4xindex>
    // expected-error @+1 {{dimension}}
    %k = affine.load %m[%j] : memref<4xindex>
  }
  return
}

// -----

func.func @index_of_another_loop(%n: index) {
  scf.for %i = %n to %n step %n {
    // expected-error @+1 {{operand cannot be used as a dimension}}
    affine.if affine_set<(d0) : (d0 >= 0)>(%i) {
    }
  }
  return
}
