func.func @complex(%a: complex<f32>, %b: complex<f32>, %x: f16, %n: i32) {
  %add = complex.add %a, %b : complex<f32>
  %atan2 = complex.atan2 %a, %b : complex<f32>
  %div = complex.div %a, %b : complex<f32>
  %mul = complex.mul %a, %b : complex<f32>
  %pow = complex.pow %a, %b : complex<f32>
  %sub = complex.sub %a, %b : complex<f32>
  %eq = complex.eq %a, %b : complex<f32>
  %neq = complex.neq %a, %b : complex<f32>
  %abs = complex.abs %a : complex<f32>
  %angle = complex.angle %a : complex<f32>
  %conj = complex.conj %a : complex<f32>
  %cos = complex.cos %a : complex<f32>
  %exp = complex.exp %a : complex<f32>
  %expm1 = complex.expm1 %a : complex<f32>
  %im = complex.im %a : complex<f32>
  %log = complex.log %a : complex<f32>
  %log1p = complex.log1p %a : complex<f32>
  %neg = complex.neg %a : complex<f32>
  %re = complex.re %a : complex<f32>
  %rsqrt = complex.rsqrt %a : complex<f32>
  %sign = complex.sign %a : complex<f32>
  %sin = complex.sin %a : complex<f32>
  %sqrt = complex.sqrt %a : complex<f32>
  %tan = complex.tan %a : complex<f32>
  %tanh = complex.tanh %a : complex<f32>
  %fast = complex.mul %a, %b fastmath<fast> {note} : complex<f32>
  %some = complex.abs %a fastmath<nnan, contract> : complex<f32>
  %none = complex.neg %a fastmath<none> : complex<f32>
  %sum = arith.addf %abs, %im : f32
  %made = complex.create %x, %x : complex<f16>
  %bits = complex.bitcast %made : complex<f16> to i32
  %power = complex.powi %a, %n : complex<f32>, i32
  %quick = complex.powi %a, %n fastmath<afn> : complex<f32>, i32
  %i = complex.constant [0.0 : f32, 1.0 : f32] : complex<f32>
  %wide = complex.constant [0.1, -1.0] : complex<f64>
  return
}
