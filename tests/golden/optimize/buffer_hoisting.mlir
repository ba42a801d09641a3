// FLAGS: --buffer-hoisting
func.func private @use(memref<16xf32>)

func.func @out_of_a_block(%c: i1, %m: memref<16xf32>) {
  cf.cond_br %c, ^new, ^join(%m : memref<16xf32>)
^new:
  %a = memref.alloc() : memref<16xf32>
  cf.br ^join(%a : memref<16xf32>)
^join(%b: memref<16xf32>):
  func.call @use(%b) : (memref<16xf32>) -> ()
  return
}

// Only the buffer that is yielded moves.
func.func @out_of_an_arm(%c: i1, %m: memref<16xf32>) -> memref<16xf32> {
  %r = scf.if %c -> memref<16xf32> {
    %local = memref.alloc() : memref<16xf32>
    %a = memref.alloc() : memref<16xf32>
    memref.copy %local, %a : memref<16xf32> to memref<16xf32>
    scf.yield %a : memref<16xf32>
  } else {
    scf.yield %m : memref<16xf32>
  }
  return %r : memref<16xf32>
}

// Stays: its size is computed in the arm.
func.func @late_size(%c: i1, %m: memref<?xf32>, %n: index) -> memref<?xf32> {
  %r = scf.if %c -> memref<?xf32> {
    %size = arith.addi %n, %n : index
    %a = memref.alloc(%size) : memref<?xf32>
    scf.yield %a : memref<?xf32>
  } else {
    scf.yield %m : memref<?xf32>
  }
  return %r : memref<?xf32>
}
