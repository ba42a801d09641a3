// FLAGS: --split-input-file --verify-diagnostics
func.func @f(%a: index) {
  // expected-error @+1 {{cast incompatible}}
  %0 = index.casts %a : index to index
  return
}

// -----

func.func @f(%a: i8) {
  // expected-error @+1 {{cast incompatible}}
  %0 = index.castu %a : i8 to i32
  return
}

// -----

func.func @f(%a: index) {
  // expected-error @+1 {{one of}}
  %0 = index.cmp oeq(%a, %a)
  return
}
