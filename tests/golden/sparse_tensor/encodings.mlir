// FLAGS:
func.func private @csr(tensor<8x?xf32, #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), crdWidth = 8, posWidth = 32}>>)
func.func private @csc(tensor<8x8xf32, #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed), explicitVal = 1.0 : f32, implicitVal = 0.0 : f32}>>)
func.func private @pattern(tensor<8xi64, #sparse_tensor.encoding<{map = (i) -> (i : compressed), explicitVal = 1}>>)
func.func private @coo(tensor<8x8xf32, #sparse_tensor.encoding<{map = (i, j) -> (i : compressed(nonordered, nonunique), j : singleton(soa, nonordered))}>>)
func.func private @batched(tensor<2x8x8xf32, #sparse_tensor.encoding<{map = (b, i, j) -> (b : batch, i : dense, j : loose_compressed)}>>)
func.func private @blocks(tensor<8x9xf32, #sparse_tensor.encoding<{map = (i, j) -> (i floordiv 2 : dense, j floordiv 3 : compressed, i mod 2 : dense, j mod 3 : dense)}>>)
func.func private @blocks_with_inverse(tensor<8x9xf32, #sparse_tensor.encoding<{
  map = {ib, jb, ii, jj} (i = ib * 2 + ii, j = jb * 3 + jj) ->
    (ib = i floordiv 2 : dense, jb = j floordiv 3 : compressed, ii = i mod 2 : dense, jj = j mod 3 : dense)
}>>)
func.func private @two_of_four(tensor<8x8xf32, #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4])}>>)
func.func private @slice(tensor<?x?xf32, #sparse_tensor.encoding<{map = (i : #sparse_tensor<slice(1, 4, 1)>, j : #sparse_tensor<slice(?, ?, 2)>) -> (i : dense, j : compressed)}>>)
func.func private @symbols(tensor<?x?xf32, #sparse_tensor.encoding<{map = [c](i, j) -> (c * 3 * i : dense, i : dense, j : compressed)}>>)
