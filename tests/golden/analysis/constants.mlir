// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// MAX-COPIES: 1
// A constant is never written, and equal constants share a global.
func.func @f(%i: index, %x: i32) -> (tensor<2xi32>, i32) {
  %a = arith.constant dense<[1, 2]> : tensor<2xi32>
  %b = arith.constant dense<[1, 2]> : tensor<2xi32>
  %y = tensor.extract %b[%i] : tensor<2xi32>
  %new = tensor.insert %x into %a[%i] : tensor<2xi32>
  return %new, %y : tensor<2xi32>, i32
}
