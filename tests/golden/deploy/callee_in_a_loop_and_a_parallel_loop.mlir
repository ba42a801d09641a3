// FLAGS: --bufferization-pipeline="outputs=caller workspace=caller"
// The callee's sizes change with the trip, so its slot has their bound. Each parallel run has a slot of its own.
// MAX-ALLOCS: 0
func.func private @first(%n: index, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %t = tensor.splat %x[%n] : tensor<?xi32>
  %u = tensor.insert %x into %t[%c0] : tensor<?xi32>
  %last = affine.apply affine_map<(n) -> (n - 1)>(%n)
  %y = tensor.extract %u[%last] : tensor<?xi32>
  return %y : i32
}
func.func @forward(%t: tensor<?xi32>, %x: i32) -> (i32, tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %t, %c0 : tensor<?xi32>
  %sum = scf.for %i = %c1 to %n step %c1 iter_args(%s = %x) -> i32 {
    %y = func.call @first(%i, %s) : (index, i32) -> i32
    %next = arith.addi %y, %s : i32
    scf.yield %next : i32
  }
  %r = scf.forall (%i) in (%n) shared_outs(%out = %t) -> tensor<?xi32> {
    %y = func.call @first(%n, %x) : (index, i32) -> i32
    %one = tensor.from_elements %y : tensor<1xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %one into %out[%i] [1] [1] : tensor<1xi32> into tensor<?xi32>
    }
  }
  return %sum, %r : i32, tensor<?xi32>
}
