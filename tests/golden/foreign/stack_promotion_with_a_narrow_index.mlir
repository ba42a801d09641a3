// FLAGS: --allow-unregistered-dialect --promote-buffers-to-stack
// The data layout makes an index four bytes, so the buffer fits the stack.
module attributes {dlti.dl_spec = #dlti.dl_spec<index = 32 : i64>} {
func.func private @use(memref<200xindex>)
func.func @idx() {
  %a = memref.alloc() : memref<200xindex>
  "x.use"(%a) : (memref<200xindex>) -> ()
  return
}
}
