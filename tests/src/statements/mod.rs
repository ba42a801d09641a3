//! The statements over the built-in dialects.

mod buffers;
mod chains;
mod control;
mod guards;
mod named;
mod structured;
mod tensors;
mod unusual;

use crate::Statement;

/// The name, weight and writer of each. Simple ones come first, because shrinking moves towards the front.
pub(crate) const STANDARD: &[(&str, usize, Statement)] = &[
    ("insert", 9, tensors::insert),
    ("extract", 3, tensors::extract),
    ("print", 8, tensors::print),
    ("new", 3, tensors::new),
    ("constant", 2, tensors::constant),
    ("empty", 2, tensors::empty),
    ("cast", 2, tensors::cast),
    ("select", 3, tensors::select),
    ("extract-slice", 6, tensors::extract_slice),
    ("insert-slice", 5, tensors::insert_slice),
    ("update-slice", 5, tensors::update_slice),
    ("row", 2, tensors::row),
    ("reshape", 3, tensors::reshape),
    ("generate", 1, tensors::generate),
    ("pad", 1, tensors::pad),
    ("concat", 2, tensors::concat),
    ("assemble", 1, tensors::assemble),
    ("copy", 2, tensors::copy),
    ("global", 1, tensors::global),
    ("fill", 3, structured::fill),
    ("generic", 6, structured::generic),
    ("two-outputs", 2, structured::two_outputs),
    ("map", 2, structured::map),
    ("matmul", 1, structured::matmul),
    ("rearrange", 2, structured::rearrange),
    ("transfer", 4, structured::transfer),
    ("if", 5, control::choice),
    ("for", 4, control::dynamic_loop),
    ("counted-for", 2, control::counted_loop),
    ("while", 3, control::while_loop),
    ("switch", 1, control::switch),
    ("execute-region", 2, control::execute_region),
    ("forall", 3, control::forall),
    ("branch", 2, control::diamond),
    ("branch-loop", 2, control::branch_loop),
    ("early-return", 1, control::early_return),
    ("call", 4, control::call),
    ("recursion", 1, control::recursion),
];

/// The rarer ones, in the same form. Some put frees of their own into the program, or stop it.
pub(crate) const UNUSUAL: &[(&str, usize, Statement)] = &[
    ("layers", 6, chains::layers),
    ("tiled-loop", 3, chains::tiled_loop),
    ("stepping-loop", 3, chains::stepping_loop),
    ("integer-elementwise", 2, named::integer_elementwise),
    ("float-elementwise", 2, named::float_elementwise),
    ("reduction", 3, named::reduction),
    ("other-element", 3, unusual::other_element),
    ("odd-window", 3, unusual::odd_window),
    ("empty-reshape", 1, unusual::empty_reshape),
    ("unranked", 2, unusual::unranked),
    ("memory-space", 1, unusual::memory_space),
    ("gather-scatter", 2, unusual::gather_scatter),
    ("element-body", 2, unusual::element_body),
    ("dealloc-tensor", 1, unusual::dealloc_tensor),
    ("to-tensor", 3, buffers::to_tensor),
    ("to-buffer", 3, buffers::to_buffer),
    ("late-materialization", 1, buffers::late_materialization),
    ("scratch", 2, buffers::scratch),
    ("stack", 1, buffers::stack),
    ("realloc", 1, buffers::realloc),
    ("carried-view", 1, buffers::carried_view),
    ("stored", 1, buffers::stored),
    ("distinct-objects", 1, buffers::distinct_objects),
    ("parallel", 1, buffers::parallel),
    ("indirect-store", 1, buffers::indirect_store),
    ("constant-global", 1, buffers::constant_global),
    ("guarded-division", 1, guards::guarded_division),
    ("negative-size", 1, guards::negative_size),
    ("forall-insertions", 3, control::forall_insertions),
    ("forall-of-one", 2, control::forall_of_one),
    ("affine-for", 2, control::affine_loop),
    ("affine-if", 1, control::affine_choice),
    ("assuming", 1, control::assuming),
    ("branch-switch", 1, control::branch_switch),
];
