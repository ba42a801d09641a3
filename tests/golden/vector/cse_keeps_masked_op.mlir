// FLAGS: --cse
// The two plain sums merge. The masked one is another sum.
func.func @sums(%v: vector<4xf32>, %m: vector<4xi1>) -> (f32, f32, f32) {
  %a = vector.reduction <add>, %v : vector<4xf32> into f32
  %b = vector.mask %m { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  %c = vector.reduction <add>, %v : vector<4xf32> into f32
  return %a, %b, %c : f32, f32, f32
}
