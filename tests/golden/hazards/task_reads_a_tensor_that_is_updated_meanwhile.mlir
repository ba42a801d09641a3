// FLAGS: --one-shot-bufferize="bufferize-function-boundaries" --buffer-deallocation-pipeline
// A task that starts later reads the old tensor; the update must not be in place.
func.func @main() {
  %c0 = arith.constant 0 : index
  %k0 = arith.constant 0 : i32
  %k9 = arith.constant 9 : i32
  %x = arith.constant dense<[1, 2]> : tensor<2xi32>
  %a_e = tensor.empty() : tensor<2xi32>
  %a = linalg.add ins(%x, %x : tensor<2xi32>, tensor<2xi32>) outs(%a_e : tensor<2xi32>) -> tensor<2xi32>
  %gate = "async.runtime.create"() : () -> !async.token
  %t, %v = "async.execute"(%gate) <{operandSegmentSizes = array<i32: 1, 0>}> ({
    %r = tensor.extract %a[%c0] : tensor<2xi32>
    "async.yield"(%r) : (i32) -> ()
  }) : (!async.token) -> (!async.token, !async.value<i32>)
  %b = tensor.insert %k9 into %a[%c0] : tensor<2xi32>
  %shown1 = vector.transfer_read %b[%c0], %k0 {in_bounds = [true]} : tensor<2xi32>, vector<2xi32>
  vector.print %shown1 : vector<2xi32>
  "async.runtime.set_available"(%gate) : (!async.token) -> ()
  %w = "async.await"(%v) : (!async.value<i32>) -> i32
  vector.print %w : i32
  return
}
