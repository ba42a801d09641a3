// FLAGS:
// Every op, in each of its spellings.
func.func @elements(%x: f32, %i: index, %v: vector<2x4xf32>, %s: vector<[8]xf32>, %z: vector<f32>) {
  %row = vector.broadcast %x : f32 to vector<4xf32>
  %0 = vector.broadcast %row : vector<4xf32> to vector<[3]x4xf32>
  %1 = vector.extract %v[1, %i] : f32 from vector<2x4xf32>
  %2 = vector.extract %z[] : f32 from vector<f32>
  %3 = vector.insert %row, %v[%i] : vector<4xf32> into vector<2x4xf32>
  %pair = vector.from_elements %x, %1 : vector<2xf32>
  %4:2 = vector.to_elements %pair : vector<2xf32>
  %5 = vector.step : vector<[4]xindex>
  %6 = vector.vscale
  %7 = vector.extract_strided_slice %v {offsets = [0, 1], sizes = [2, 3], strides = [1, 1]} : vector<2x4xf32> to vector<2x3xf32>
  %8 = vector.insert_strided_slice %pair, %v {offsets = [1, 2], strides = [1]} : vector<2xf32> into vector<2x4xf32>
  %9 = vector.scalable.extract %s[4] : vector<4xf32> from vector<[8]xf32>
  %10 = vector.scalable.insert %pair, %s[6] : vector<2xf32> into vector<[8]xf32>
  vector.print %x : f32
  vector.print %v : vector<2x4xf32> punctuation <comma>
  vector.print punctuation <close>
  vector.print str "done\n"
  return
}

func.func @rearrange(%v: vector<2x4xf32>, %z: vector<f32>) {
  %0 = vector.shape_cast %v : vector<2x4xf32> to vector<8xf32>
  %1 = vector.bitcast %v : vector<2x4xf32> to vector<2x2xi64>
  %2 = vector.transpose %v, [1, 0] : vector<2x4xf32> to vector<4x2xf32>
  %3 = vector.shuffle %v, %v [3, -1, 0] : vector<2x4xf32>, vector<2x4xf32>
  %4 = vector.interleave %z, %z : vector<f32> -> vector<2xf32>
  %5:2 = vector.deinterleave %v : vector<2x4xf32> -> vector<2x2xf32>
  return
}

func.func @combine(%x: f32, %a: vector<2xf32>, %b: vector<4xf32>, %v: vector<2x4xf32>, %m: vector<2x4xi1>) {
  %0 = vector.fma %a, %a, %a : vector<2xf32>
  %1 = vector.outerproduct %a, %b, %v : vector<2xf32>, vector<4xf32>
  %2 = vector.outerproduct %a, %x : vector<2xf32>, f32
  %3 = vector.reduction <maximumf>, %a, %x fastmath<nnan> : vector<2xf32> into f32
  %4 = vector.multi_reduction <mul>, %v, %a [1] : vector<2x4xf32> to vector<2xf32>
  %5:2 = vector.scan <add>, %v, %b {inclusive = true, reduction_dim = 0} : vector<2x4xf32>, vector<4xf32>
  %6 = vector.mask %m {
    vector.contract {
      indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
      iterator_types = ["parallel", "reduction"]
    } %v, %b, %a : vector<2x4xf32>, vector<4xf32> into vector<2xf32>
  } : vector<2x4xi1> -> vector<2xf32>
  return
}

func.func @memory(%m: memref<8x8xf32>, %t: tensor<?x8xf32>, %i: index, %x: f32, %at: vector<4xi32>) {
  %some = vector.create_mask %i : vector<4xi1>
  %corner = vector.constant_mask [1, 2] : vector<2x4xi1>
  %v = vector.load %m[%i, %i] {alignment = 16, nontemporal = true} : memref<8x8xf32>, vector<4xf32>
  vector.store %v, %m[%i, %i] : memref<8x8xf32>, vector<4xf32>
  %0 = vector.maskedload %m[%i, %i], %some, %v : memref<8x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %m[%i, %i], %some, %v : memref<8x8xf32>, vector<4xi1>, vector<4xf32>
  %1 = vector.expandload %m[%i, %i], %some, %v : memref<8x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %m[%i, %i], %some, %v : memref<8x8xf32>, vector<4xi1>, vector<4xf32>
  %2 = vector.gather %t[%i, %i][%at], %some, %v : tensor<?x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  %3 = vector.scatter %t[%i, %i][%at], %some, %v : tensor<?x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> -> tensor<?x8xf32>
  vector.scatter %m[%i, %i][%at], %some, %v : memref<8x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  %4 = vector.type_cast %m : memref<8x8xf32> to memref<8xvector<8xf32>>
  %5 = vector.transfer_read %t[%i, %i], %x, %corner {permutation_map = affine_map<(i, j) -> (j, 0, i)>} : tensor<?x8xf32>, vector<4x3x2xf32>
  %6 = vector.mask %some, %v { vector.transfer_read %m[%i, %i], %x : memref<8x8xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  %7 = vector.transfer_write %v, %t[%i, %i] {in_bounds = [true]} : vector<4xf32>, tensor<?x8xf32>
  vector.transfer_write %v, %m[%i, %i], %some {in_bounds = [false]} : vector<4xf32>, memref<8x8xf32>
  vector.mask %some { } : vector<4xi1>
  return
}
