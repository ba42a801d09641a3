// FLAGS: --canonicalize
func.func @sizes(%n: index, %x: f32) -> (index, tensor<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %t = tensor.empty(%n, %c3) : tensor<?x?xf32>
  %u = tensor.insert %x into %t[%c0, %c0] : tensor<?x?xf32>
  %d = tensor.dim %t, %c0 : tensor<?x?xf32>
  return %d, %u : index, tensor<?x?xf32>
}
// Taking out what was put in gives that, and putting back what was taken out changes nothing.
func.func @slices(%t: tensor<8xf32>, %part: tensor<2xf32>, %i: index) -> (tensor<2xf32>, tensor<8xf32>) {
  %with = tensor.insert_slice %part into %t[%i] [2] [1] : tensor<2xf32> into tensor<8xf32>
  %out = tensor.extract_slice %with[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %own = tensor.extract_slice %t[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %same = tensor.insert_slice %own into %t[%i] [2] [1] : tensor<2xf32> into tensor<8xf32>
  return %out, %same : tensor<2xf32>, tensor<8xf32>
}
func.func @elements(%x: i32) -> (i32, i32, tensor<2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  %table = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %three = tensor.extract %table[%c1, %c0] : tensor<2x2xi32>
  %pair = tensor.from_elements %seven, %x : tensor<2xi32>
  %second = tensor.extract %pair[%c1] : tensor<2xi32>
  %known = tensor.from_elements %seven, %three : tensor<2xi32>
  return %three, %second, %known : i32, i32, tensor<2xi32>
}
func.func @reshapes(%t: tensor<2x3x4xf32>) -> (tensor<24xf32>, tensor<2x3x4xf32>) {
  %rows = tensor.collapse_shape %t [[0, 1], [2]] : tensor<2x3x4xf32> into tensor<6x4xf32>
  %flat = tensor.collapse_shape %rows [[0, 1]] : tensor<6x4xf32> into tensor<24xf32>
  %back = tensor.expand_shape %rows [[0, 1], [2]] output_shape [2, 3, 4] : tensor<6x4xf32> into tensor<2x3x4xf32>
  return %flat, %back : tensor<24xf32>, tensor<2x3x4xf32>
}
