// FLAGS: --one-shot-bufferize=bufferize-function-boundaries
// The second insertion reads the tile as it was before the first, so the tile must be saved. MLIR 22 does not.
func.func @f(%a: tensor<8xf32>, %b: tensor<8xf32>, %x: f32) -> (tensor<8xf32>, tensor<8xf32>) {
  %r:2 = scf.forall (%i) in (8) shared_outs(%p = %a, %q = %b) -> (tensor<8xf32>, tensor<8xf32>) {
    %old = tensor.extract_slice %p[%i] [1] [1] : tensor<8xf32> to tensor<1xf32>
    %new = linalg.fill ins(%x : f32) outs(%old : tensor<1xf32>) -> tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %p[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
      tensor.parallel_insert_slice %old into %q[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
    }
  }
  return %r#0, %r#1 : tensor<8xf32>, tensor<8xf32>
}
