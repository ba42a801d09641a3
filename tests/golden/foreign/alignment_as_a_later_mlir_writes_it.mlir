// FLAGS:
func.func @f(%n: index) {
  %a = memref.alloc(%n) alignment = 64 {tiled} : memref<?xf32>
  %b = memref.alloca() alignment = 16 : memref<2xf32>
  return
}
