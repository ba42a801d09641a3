// FLAGS:
#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
#csr32 = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
#csc = #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed)}>
#coo = #sparse_tensor.encoding<{map = (i, j) -> (i : compressed(nonunique), j : singleton)}>
#unordered = #sparse_tensor.encoding<{map = (i, j) -> (i : compressed(nonunique, nonordered), j : singleton(nonordered))}>
#slice = #sparse_tensor.encoding<{map = (i : #sparse_tensor<slice(1, 4, 1)>, j : #sparse_tensor<slice(1, 4, 2)>) -> (i : dense, j : compressed)}>
!csr = tensor<4x8xf64, #csr>

func.func @storage(%file: index, %pos: tensor<5xindex>, %crd: tensor<?xindex>, %values: tensor<?xf64>, %u: tensor<4x8xf64, #unordered>, %s: tensor<4x4xf64, #slice>) {
  %a = sparse_tensor.new %file : index to !csr
  %b = sparse_tensor.assemble (%pos, %crd), %values : (tensor<5xindex>, tensor<?xindex>), tensor<?xf64> to !csr
  %d:6 = sparse_tensor.disassemble %b : !csr out_lvls(%pos, %crd : tensor<5xindex>, tensor<?xindex>) out_vals(%values : tensor<?xf64>)
    -> (tensor<5xindex>, tensor<?xindex>), tensor<?xf64>, (index, i32), tensor<i64>
  %c = sparse_tensor.convert %a : !csr to tensor<4x?xf64, #csr32>
  %r = sparse_tensor.reinterpret_map %a : !csr to tensor<8x4xf64, #csc>
  %0 = sparse_tensor.positions %c {level = 1 : index} : tensor<4x?xf64, #csr32> to memref<?xi32>
  %1 = sparse_tensor.coordinates %a {level = 1 : index} : !csr to memref<?xindex>
  %o = sparse_tensor.reorder_coo quick_sort %u : tensor<4x8xf64, #unordered> to tensor<4x8xf64, #coo>
  %2 = sparse_tensor.coordinates_buffer %o : tensor<4x8xf64, #coo> to memref<?xindex>
  %strided = sparse_tensor.coordinates %o {level = 1 : index} : tensor<4x8xf64, #coo> to memref<?xindex, strided<[?], offset: ?>>
  %3 = sparse_tensor.values %a : !csr to memref<?xf64>
  %n = sparse_tensor.number_of_entries %a : !csr
  %4 = sparse_tensor.concatenate %a, %b {dimension = 0 : index} : !csr, !csr to tensor<8x8xf64, #csr>
  %5 = sparse_tensor.slice.offset %s at 0 : tensor<4x4xf64, #slice>
  %6 = sparse_tensor.slice.stride %s at 1 : tensor<4x4xf64, #slice>
  %7 = sparse_tensor.lvl %a, %n : !csr
  %8:2 = sparse_tensor.crd_translate dim_to_lvl [%5, %6] as #csc : index, index
  %v, %filled, %added, %count = sparse_tensor.expand %a : !csr to memref<?xf64>, memref<?xi1>, memref<?xindex>
  %9 = sparse_tensor.compress %v, %filled, %added, %count into %a[%n] : memref<?xf64>, memref<?xi1>, memref<?xindex>, !csr
  %10 = sparse_tensor.load %9 hasInserts : !csr
  sparse_tensor.out %10, %file : !csr, index
  sparse_tensor.print %10 : !csr
  %11 = sparse_tensor.has_runtime_library
  return
}

func.func @buffers(%n: index, %xy: memref<?xindex>, %ys: memref<?xf64>, %x: f64) {
  %0:2 = sparse_tensor.push_back inbounds %n, %ys, %x, %n : index, memref<?xf64>, f64, index
  sparse_tensor.sort hybrid_quick_sort %n, %xy jointly %ys {perm_map = affine_map<(i, j) -> (j, i)>, ny = 1 : index} : memref<?xindex> jointly memref<?xf64>
  %s = sparse_tensor.storage_specifier.init : !sparse_tensor.storage_specifier<#csr>
  %t = sparse_tensor.storage_specifier.init with %s : from !sparse_tensor.storage_specifier<#csr> to !sparse_tensor.storage_specifier<#slice>
  %size = sparse_tensor.storage_specifier.get %s lvl_sz at 0 : !sparse_tensor.storage_specifier<#csr>
  %u = sparse_tensor.storage_specifier.set %s val_mem_sz with %size : !sparse_tensor.storage_specifier<#csr>
  return
}

func.func @regions(%a: !csr, %x: f64, %p: i1) {
  %0 = sparse_tensor.binary %x, %x : f64, f64 to f64
    overlap = {
    ^bb0(%l: f64, %r: f64):
      sparse_tensor.yield %l : f64
    }
    left = identity
    right = {}
  %1 = sparse_tensor.unary %x : f64 to f64
    present = {
    ^bb0(%v: f64):
      sparse_tensor.yield %v : f64
    }
    absent = {}
  %2 = sparse_tensor.reduce %x, %0, %1 : f64 {
  ^bb0(%l: f64, %r: f64):
    sparse_tensor.yield %r : f64
  }
  %3 = sparse_tensor.select %x : f64 {
  ^bb0(%v: f64):
    sparse_tensor.yield %p : i1
  }
  sparse_tensor.foreach in %a : !csr do {
  ^bb0(%i: index, %j: index, %v: f64):
  }
  %4 = sparse_tensor.foreach in %a init(%x) : !csr, f64 -> f64 do {
  ^bb0(%i: index, %j: index, %v: f64, %last: f64):
    sparse_tensor.yield %v : f64
  }
  return
}
