// FLAGS: --plan-memory
// MAX-ALLOCS: 3
// An arena for each space, at the largest alignment in it. What is returned is in neither.
func.func @spaces() -> memref<16xf32> {
  %a = memref.alloc() : memref<16xf32>
  %b = memref.alloc() : memref<16xf32>
  %c = memref.alloc() {alignment = 128} : memref<32xf32, 1>
  %d = memref.alloc() {alignment = 128} : memref<32xf32, 1>
  %result = memref.alloc() : memref<16xf32>
  memref.copy %c, %d : memref<32xf32, 1> to memref<32xf32, 1>
  linalg.add ins(%a, %b : memref<16xf32>, memref<16xf32>) outs(%result : memref<16xf32>)
  memref.dealloc %a : memref<16xf32>
  memref.dealloc %b : memref<16xf32>
  memref.dealloc %c : memref<32xf32, 1>
  memref.dealloc %d : memref<32xf32, 1>
  return %result : memref<16xf32>
}
