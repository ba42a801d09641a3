// FLAGS: --split-input-file --verify-diagnostics
// expected-error @+1 {{must have an initial value}}
ml_program.global private @g : i32

// -----

// expected-error @+1 {{expected 'public', 'private', or 'nested'}}
ml_program.global @g(0 : i32) : i32

// -----

func.func @f() {
  // expected-error @+1 {{undefined global}}
  %0 = ml_program.global_load @g : i32
  return
}

// -----

ml_program.global private @g(0 : i32) : i32
func.func @f() {
  // expected-error @+1 {{cannot load from global typed}}
  %0 = ml_program.global_load @g : i64
  return
}

// -----

ml_program.global private @g(0 : i32) : i32
func.func @f(%x: i32) {
  // expected-error @+1 {{cannot store to an immutable global}}
  ml_program.global_store @g = %x : i32
  return
}

// -----

ml_program.global private mutable @g : i32
func.func @f(%x: i64) {
  // expected-error @+1 {{cannot store to a global typed}}
  ml_program.global_store @g = %x : i64
  return
}

// -----

ml_program.global private mutable @g : i32
func.func @f() {
  // expected-error @+1 {{cannot load as const from mutable global}}
  %0 = ml_program.global_load_const @g : i32
  return
}

// -----

ml_program.func @f(%x: i32) -> i64 {
  // expected-error @+1 {{doesn't match function result type}}
  ml_program.return %x : i32
}
