// EXPECT: 9
// EXPECT: 1
!t = tensor<2xi32>
func.func @main() {
  %c0 = arith.constant 0 : index
  %nine = arith.constant 9 : i32
  %ones = arith.constant dense<1> : !t
  %t0, %v0 = async.execute -> !async.value<!t> {
    async.yield %ones : !t
  }
  %t1, %v1, %old = async.execute [%t0] (%v0 as %a: !async.value<!t>) -> (!async.value<!t>, !async.value<i32>) {
    %b = tensor.insert %nine into %a[%c0] : !t
    %e = tensor.extract %a[%c0] : !t
    async.yield %b, %e : !t, i32
  }
  %r = async.await %v1 : !async.value<!t>
  %x = tensor.extract %r[%c0] : !t
  %y = async.await %old : !async.value<i32>
  vector.print %x : i32
  vector.print %y : i32
  return
}
