//! The ops: their fields, syntax and verifiers.

mod access;
mod storage;
mod views;

pub use access::*;
pub use storage::*;
use tenbuf_ir::decl::*;
pub use views::*;

/// A ranked memref whose layout has strides.
const STRIDED: TypeRule = TypeRule::Is(
    |ty| ty.is_memref() && ty.rank().is_some() && ty.strides_and_offset().is_some(),
    "strided memref of any type values",
);

fn verify_alignment(ir: &Ir, op: Op) -> Result<()> {
    let alignment = op.attr(ir, "alignment").and_then(|attr| attr.as_int()).unwrap_or(1);
    ensure!(
        ir,
        op,
        u64::try_from(alignment).is_ok_and(u64::is_power_of_two),
        "attribute 'alignment' failed to satisfy constraint: its value must be a positive power of two"
    );
    Ok(())
}
