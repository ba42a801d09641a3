func.func @f(%i: index) {
  %m = memref.alloc() : memref<4xf32>
  "omp.parallel"() <{operandSegmentSizes = array<i32: 0, 0, 0, 0, 0, 0>}> ({
    %own = memref.alloc() : memref<4xf32>
    linalg.copy ins(%m : memref<4xf32>) outs(%own : memref<4xf32>)
    "omp.task"() ({
      %e = memref.load %m[%i] : memref<4xf32>
      vector.print %e : f32
      "omp.terminator"() : () -> ()
    }) : () -> ()
    "omp.terminator"() : () -> ()
  }) : () -> ()
  return
}
