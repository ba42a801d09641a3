// FLAGS: --bufferization-pipeline
// MLIR's narrow-type emulation cannot lower a memref.view of i4 elements.
func.func @f(%v: i4, %i: index) -> i4 {
  %a = memref.alloc() : memref<64xi4>
  %b = memref.alloc() : memref<64xi4>
  memref.store %v, %a[%i] : memref<64xi4>
  %x = memref.load %a[%i] : memref<64xi4>
  memref.store %x, %b[%i] : memref<64xi4>
  %y = memref.load %b[%i] : memref<64xi4>
  return %y : i4
}
