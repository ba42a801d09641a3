// FLAGS: --canonicalize
// Transfers see through casts, and learn from the static sizes that they are in bounds.
func.func @casts(%m: memref<8xf32>, %t: tensor<8xf32>, %x: f32) -> tensor<?xf32> {
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %any_m = memref.cast %m : memref<8xf32> to memref<?xf32>
  %any_t = tensor.cast %t : tensor<8xf32> to tensor<?xf32>
  %v = vector.transfer_read %any_m[%c6], %x : memref<?xf32>, vector<4xf32>
  %w = vector.transfer_write %v, %any_t[%c4] : vector<4xf32>, tensor<?xf32>
  return %w : tensor<?xf32>
}

// The first write is dead, and the read finds its vector past a write to the other half.
func.func @chain(%t: tensor<8xf32>, %a: vector<4xf32>, %b: vector<4xf32>, %x: f32) -> (tensor<8xf32>, vector<4xf32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %0 = vector.transfer_write %a, %t[%c0] : vector<4xf32>, tensor<8xf32>
  %1 = vector.transfer_write %a, %0[%c4] : vector<4xf32>, tensor<8xf32>
  %2 = vector.transfer_write %b, %1[%c0] : vector<4xf32>, tensor<8xf32>
  %v = vector.transfer_read %2[%c4], %x : tensor<8xf32>, vector<4xf32>
  return %2, %v : tensor<8xf32>, vector<4xf32>
}

func.func @written_back(%t: tensor<?xf32>, %i: index, %x: f32) -> tensor<?xf32> {
  %v = vector.transfer_read %t[%i], %x : tensor<?xf32>, vector<4xf32>
  %w = vector.transfer_write %v, %t[%i] : vector<4xf32>, tensor<?xf32>
  return %w : tensor<?xf32>
}

// A masked write hides no earlier write, and a read after it is not its vector.
func.func @masked(%t: tensor<4xf32>, %a: vector<4xf32>, %b: vector<4xf32>, %m: vector<4xi1>, %x: f32) -> vector<4xf32> {
  %c0 = arith.constant 0 : index
  %0 = vector.transfer_write %a, %t[%c0] : vector<4xf32>, tensor<4xf32>
  %1 = vector.mask %m { vector.transfer_write %b, %0[%c0] : vector<4xf32>, tensor<4xf32> } : vector<4xi1> -> tensor<4xf32>
  %v = vector.transfer_read %1[%c0], %x : tensor<4xf32>, vector<4xf32>
  return %v : vector<4xf32>
}

// A bound of 4 fills a fixed mask, but perhaps not a scalable one.
func.func @known_masks(%v: vector<4xf32>) -> (f32, vector<[4]xi1>, vector<4x8xi1>) {
  %c4 = arith.constant 4 : index
  %all = vector.create_mask %c4 : vector<4xi1>
  %sum = vector.mask %all { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  %scalable = vector.create_mask %c4 : vector<[4]xi1>
  %half = vector.create_mask %c4, %c4 : vector<4x8xi1>
  return %sum, %scalable, %half : f32, vector<[4]xi1>, vector<4x8xi1>
}

func.func @values(%x: i32) -> (i32, i32, vector<2x2xi32>) {
  %c1 = arith.constant 1 : index
  %table = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  %square = vector.shape_cast %table : vector<4xi32> to vector<2x2xi32>
  %three = vector.extract %square[%c1, 0] : i32 from vector<2x2xi32>
  %changed = vector.insert %x, %table[%c1] : i32 into vector<4xi32>
  %same = vector.extract %changed[1] : i32 from vector<4xi32>
  %threes = vector.broadcast %three : i32 to vector<2x2xi32>
  return %three, %same, %threes : i32, i32, vector<2x2xi32>
}
