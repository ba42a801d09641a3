// FLAGS: --bufferization-pipeline
// INVALID: repeats an element, with
// A slice with stride 0 repeats one element, and is written in place.
func.func @f(%x: i32, %s: index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %i9 = arith.constant 9 : i32
  %t = tensor.from_elements %x, %x : tensor<2xi32>
  %b = tensor.extract_slice %t[0][3][%s] : tensor<2xi32> to tensor<3xi32>
  %u = tensor.insert %i9 into %b[%c0] : tensor<3xi32>
  %a = tensor.extract %u[%c2] : tensor<3xi32>
  vector.print %a : i32
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %i1 = arith.constant 1 : i32
  call @f(%i1, %c0) : (i32, index) -> ()
  return
}
