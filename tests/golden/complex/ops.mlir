// FLAGS:
%z = complex.constant [1.5 : f32, -2.0 : f32] : complex<f32>
%k = complex.constant [1 : i32, 2 : i32] {note = #complex.number<:f32 1.0, -0.1>} : complex<i32>
%w = complex.constant [1.0, 2.0] {note = #complex.number<:f64 1.0, 0.1> : complex<f64>} : complex<f64>
%n = arith.constant 3 : i32
%abs = complex.abs %z : complex<f32>
%angle = complex.angle %z : complex<f32>
%re = complex.re %z : complex<f32>
%im = complex.im %z : complex<f32>
%conj = complex.conj %z : complex<f32>
%cos = complex.cos %z : complex<f32>
%exp = complex.exp %z : complex<f32>
%expm1 = complex.expm1 %z : complex<f32>
%log = complex.log %z : complex<f32>
%log1p = complex.log1p %z : complex<f32>
%neg = complex.neg %z : complex<f32>
%rsqrt = complex.rsqrt %z : complex<f32>
%sign = complex.sign %z : complex<f32>
%sin = complex.sin %z : complex<f32>
%sqrt = complex.sqrt %z : complex<f32>
%tan = complex.tan %z : complex<f32>
%tanh = complex.tanh %z : complex<f32>
%add = complex.add %z, %z : complex<f32>
%sub = complex.sub %z, %z : complex<f32>
%mul = complex.mul %z, %z : complex<f32>
%div = complex.div %z, %z : complex<f32>
%pow = complex.pow %z, %z : complex<f32>
%atan2 = complex.atan2 %z, %z : complex<f32>
%eq = complex.eq %z, %z : complex<f32>
%neq = complex.neq %z, %z : complex<f32>
%fast = complex.mul %z, %z fastmath<nnan,contract> : complex<f32>
%c = complex.create %re, %im : complex<f32>
%p = complex.powi %z, %n : complex<f32>, i32
%q = complex.powi %z, %n fastmath<none> : complex<f32>, i32
%bits = complex.bitcast %z : complex<f32> to i64
%back = complex.bitcast %bits : i64 to complex<f32>
