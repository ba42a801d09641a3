// FLAGS: --canonicalize
// ERROR: has a body that
// A named op in generic form has a body that is not its own; MLIR runs that body.
func.func @main() {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2.0 : f32
  %a = memref.alloca() : memref<4xf32>
  %b = memref.alloca() : memref<4xf32>
  linalg.fill ins(%two : f32) outs(%a : memref<4xf32>)
  linalg.fill ins(%two : f32) outs(%b : memref<4xf32>)
  "linalg.copy"(%a, %b) <{operandSegmentSizes = array<i32: 1, 1>}> ({
  ^bb0(%x: f32, %y: f32):
    %z = "arith.addf"(%x, %y) : (f32, f32) -> f32
    "linalg.yield"(%z) : (f32) -> ()
  }) : (memref<4xf32>, memref<4xf32>) -> ()
  %r = memref.load %b[%c0] : memref<4xf32>
  vector.print %r : f32
  return
}
