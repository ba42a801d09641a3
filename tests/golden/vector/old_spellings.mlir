// FLAGS:
// Ops of LLVM 19 to 21 print as today's. An integer position becomes an index.
func.func @old(%x: f32, %lane: i32, %i: index, %z: vector<f32>) -> (vector<4xf32>, vector<f32>) {
  %v = vector.splat %x : vector<4xf32>
  %a = vector.extractelement %v[%lane : i32] : vector<4xf32>
  %w = vector.insertelement %a, %v[%i : index] : vector<4xf32>
  %b = vector.extractelement %z[] : vector<f32>
  %y = vector.insertelement %b, %z[] : vector<f32>
  return %w, %y : vector<4xf32>, vector<f32>
}
