// FLAGS:
func.func @ops(%i: i32, %x: f32, %t: tensor<?xf16>) {
  %absi = math.absi %i : i32
  %ctlz = math.ctlz %i : i32
  %ctpop = math.ctpop %i : i32
  %cttz = math.cttz %i : i32
  %acos = math.acos %x : f32
  %acosh = math.acosh %x : f32
  %asin = math.asin %x : f32
  %asinh = math.asinh %x : f32
  %atanh = math.atanh %x : f32
  %cosh = math.cosh %x : f32
  %erfc = math.erfc %x : f32
  %sinh = math.sinh %x : f32
  %clamped = math.clampf %x to [%acos, %asin] fastmath<fast> : f32
  %sin, %cos = math.sincos %t fastmath<afn> : tensor<?xf16>
  return
}
