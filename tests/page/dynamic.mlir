!any = tensor<?x?xf32>
func.func @"</script><img src=x>"(%input: !any, %i: index, %x: f32) -> (!any, !any) {
  %new = tensor.insert %x into %input[%i, %i] : !any loc("<img src=y>.py":1:2)
  return %new, %input : !any, !any
}
