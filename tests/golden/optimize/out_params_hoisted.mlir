// FLAGS: --buffer-results-to-out-params="hoist-static-allocs add-result-attr modify-public-functions"
func.func private @make(%n: i32) -> (memref<16xf32>, i32, memref<16xf32>) {
  %a = memref.alloc() {alignment = 128} : memref<16xf32>
  return %a, %n, %a : memref<16xf32>, i32, memref<16xf32>
}

func.func @caller(%n: i32) -> memref<16xf32> {
  %r:3 = call @make(%n) : (i32) -> (memref<16xf32>, i32, memref<16xf32>)
  return %r#2 : memref<16xf32>
}
