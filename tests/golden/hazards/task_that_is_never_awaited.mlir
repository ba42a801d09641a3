// FLAGS: --buffer-deallocation-pipeline
// ERROR: await the task
// The buffer is used after the task has started, and only another task is awaited.
func.func @f(%x: i32, %other: !async.token) {
  %m = memref.alloc() : memref<i32>
  %t = "async.execute"() <{operandSegmentSizes = array<i32: 0, 0>}> ({
    memref.store %x, %m[] : memref<i32>
    "async.yield"() : () -> ()
  }) : () -> !async.token
  "async.await"(%other) : (!async.token) -> ()
  %y = memref.load %m[] : memref<i32>
  vector.print %y : i32
  return
}
