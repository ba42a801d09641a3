// FLAGS: --one-shot-bufferize="bufferize-function-boundaries" --buffer-deallocation-pipeline --optimize-allocation-liveness --plan-memory
// Each trip starts a task on a new tensor, and all are awaited after the loop.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %k0 = arith.constant 0 : i32
  %k5 = arith.constant 5 : i32
  %gate = "async.runtime.create"() : () -> !async.token
  %group = "async.create_group"(%c2) : (index) -> !async.group
  %out = memref.alloc() : memref<2xi32>
  linalg.fill ins(%k0 : i32) outs(%out : memref<2xi32>)
  scf.for %i = %c0 to %c2 step %c1 {
    %n = arith.index_cast %i : index to i32
    %m = arith.addi %n, %k5 : i32
    %arg_e = tensor.empty() : tensor<64xi32>
    %arg = linalg.fill ins(%m : i32) outs(%arg_e : tensor<64xi32>) -> tensor<64xi32>
    %t = "async.execute"(%gate) <{operandSegmentSizes = array<i32: 1, 0>}> ({
      %r = tensor.extract %arg[%c0] : tensor<64xi32>
      memref.store %r, %out[%i] : memref<2xi32>
      "async.yield"() : () -> ()
    }) : (!async.token) -> !async.token
    %rank = "async.add_to_group"(%t, %group) : (!async.token, !async.group) -> index
  }
  "async.runtime.set_available"(%gate) : (!async.token) -> ()
  "async.await_all"(%group) : (!async.group) -> ()
  %shown1 = vector.transfer_read %out[%c0], %k0 {in_bounds = [true]} : memref<2xi32>, vector<2xi32>
  vector.print %shown1 : vector<2xi32>
  return
}
