// FLAGS: --plan-memory
// The next trip uses the new buffer above its allocation, which must still precede its own first use.
func.func @carried(%lo: index, %hi: index, %step: index, %x: f32) {
  %first = memref.alloc(%hi) : memref<?xf32>
  %r = scf.for %i = %lo to %hi step %step iter_args(%last = %first) -> memref<?xf32> {
    %c0 = arith.constant 0 : index
    %n = memref.dim %last, %c0 : memref<?xf32>
    %next = memref.alloc(%n) : memref<?xf32>
    memref.store %x, %last[%i] : memref<?xf32>
    memref.copy %last, %next : memref<?xf32> to memref<?xf32>
    memref.dealloc %last : memref<?xf32>
    scf.yield %next : memref<?xf32>
  }
  memref.dealloc %r : memref<?xf32>
  return
}
