// FLAGS: --split-input-file --verify-diagnostics
// expected-error @+1 {{array of two values}}
%0 = complex.constant [1.0] : complex<f64>

// -----

// expected-error @+1 {{requires attribute's element}}
%0 = complex.constant [1.0, 2.0] : complex<f32>

// -----

func.func @f(%z: complex<i32>) {
  // expected-error @+1 {{floating-point elements}}
  %0 = complex.add %z, %z : complex<i32>
  return
}

// -----

func.func @f(%z: complex<f32>) {
  // expected-error @+1 {{bitwidths do not match}}
  %0 = complex.bitcast %z : complex<f32> to i32
  return
}

// -----

func.func @f(%x: i64) {
  // expected-error @+1 {{either input or output has a complex type}}
  %0 = complex.bitcast %x : i64 to f64
  return
}
