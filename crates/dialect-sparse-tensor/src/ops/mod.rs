//! The ops: their fields, syntax and verifiers.

mod buffers;
mod regions;
mod storage;
mod tensors;

pub use buffers::*;
pub use regions::*;
pub use storage::*;
use tenbuf_ir::decl::*;
pub use tensors::*;

use crate::Encoding;

const SPARSE: &str = "sparse tensor of any type values";
const ARRAY: &str = "strided memref of rank 1";

fn is_sparse(ty: Type) -> bool {
    Encoding::of(ty).is_some()
}

fn is_array(ty: Type) -> bool {
    ty.is_memref() && ty.rank() == Some(1) && ty.strides_and_offset().is_some()
}

/// The encoding of a value whose field admits only sparse tensors.
fn encoding(ir: &Ir, tensor: Value) -> Encoding {
    Encoding::of(tensor.ty(ir)).expect("the field's rule has been checked")
}

/// `number` as a position among `count` levels or dimensions.
fn in_bounds(ir: &Ir, op: Op, what: &str, number: i64, count: usize) -> Result<usize> {
    let position = usize::try_from(number).ok().filter(|&position| position < count);
    position.ok_or_else(|| op.error(ir, format!("requested {what} is out of bounds")))
}
