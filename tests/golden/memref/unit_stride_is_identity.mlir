// Ops that want the identity layout take `strided<[1]>` for it.
// FLAGS:
func.func @f(%a: memref<8xi8, strided<[1]>>, %s: memref<2xindex>, %i: index, %o: memref<1xi8, strided<[1]>>) {
  %0 = memref.expand_shape %a [[0,1]] output_shape [2,4] : memref<8xi8, strided<[1]>> into memref<2x4xi8>
  %1 = memref.reshape %a(%s) : (memref<8xi8, strided<[1]>>, memref<2xindex>) -> memref<2x4xi8>
  %2 = memref.view %a[%i][] : memref<8xi8, strided<[1]>> to memref<2xi32, strided<[1]>>
  %3 = memref.realloc %a : memref<8xi8, strided<[1]>> to memref<9xi8, strided<[1]>>
  %4 = memref.collapse_shape %o [] : memref<1xi8, strided<[1]>> into memref<i8>
  %5 = vector.type_cast %a : memref<8xi8, strided<[1]>> to memref<vector<8xi8>>
  return
}
