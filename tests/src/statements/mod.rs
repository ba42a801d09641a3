//! The statements over the built-in dialects.

mod control;
mod structured;
mod tensors;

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
