//! Ops that combine the elements of one vector.

use tenbuf_dialect_arith::FastMath;
use tenbuf_ir::decl::*;

use super::{VECTOR, dims, source_and_result, vector_of, verify_same_element};
use crate::CombiningKind;

op! {
    /// All elements of a row, and `acc`, combined into one.
    pub struct Reduction = "vector.reduction" {
        operands: { vector: AnyVector, acc: Optional(SameAs("dest")) },
        results: { dest: Any },
        attrs: { kind: CombiningKind },
        optional: { fastmath: FastMath = "#arith.fastmath<none>" },
        traits: [Pure],
        format: "$kind `,` $vector (`,` $acc^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($vector) `into` type($dest)",
        verify: verify_reduction,
    }

    /// `acc`, combined with the elements of `source` along `reduction_dims`.
    pub struct MultiDimReduction = "vector.multi_reduction" {
        operands: { source: VECTOR, acc: SameAs("dest") },
        results: { dest: Any },
        attrs: { kind: CombiningKind, reduction_dims: DenseI64ArrayAttr },
        traits: [Pure],
        format: "$kind `,` $source `,` $acc attr-dict $reduction_dims `:` type($source) `to` type($dest)",
        verify: verify_multi_reduction,
    }

    /// The running combinations of `source` along `reduction_dim`, and the last of them.
    pub struct Scan = "vector.scan" {
        operands: { source: VECTOR, initial_value: AnyVector },
        results: { dest: SameAs("source"), accumulated_value: SameAs("initial_value") },
        attrs: { kind: CombiningKind, reduction_dim: I64Attr, inclusive: BoolAttr },
        traits: [Pure],
        format: "$kind `,` $source `,` $initial_value attr-dict `:` type($source) `,` type($initial_value)",
        verify: verify_scan,
        names: |ir, op, name| op.results(ir).iter().zip(["dest", "accumulated_value"]).for_each(|(&it, text)| name(it, text)),
    }
}

pub(super) fn verify_kind(ir: &Ir, op: Op, kind: CombiningKind, ty: Type) -> Result<()> {
    ensure!(ir, op, kind.supports(ty), "unsupported reduction type '{ty}' for kind '{}'", kind.keyword());
    Ok(())
}

fn verify_reduction(ir: &Ir, op: Op) -> Result<()> {
    let (source, result) = source_and_result(ir, op);
    verify_same_element(ir, op, 0)?;
    ensure!(ir, op, source.dims().len() <= 1, "unsupported reduction rank: {}", source.dims().len());
    verify_kind(ir, op, Reduction(op).kind(ir), result)
}

fn verify_multi_reduction(ir: &Ir, op: Op) -> Result<()> {
    let ((source, result), reduced) = (source_and_result(ir, op), MultiDimReduction(op).reduction_dims(ir));
    let kept: Vec<_> = (0..).zip(dims(source)).filter(|(index, _)| !reduced.contains(index)).map(|it| it.1).collect();
    let wanted = if kept.is_empty() { source.element() } else { vector_of(&kept, source.element()) };
    ensure!(ir, op, result == wanted, "destination type '{result}' is incompatible with source type '{source}'");
    Ok(())
}

fn verify_scan(ir: &Ir, op: Op) -> Result<()> {
    let scan = Scan(op);
    let (source, initial, along) = (scan.source(ir).ty(ir), scan.initial_value(ir).ty(ir), scan.reduction_dim(ir));
    let rank = source.dims().len();
    ensure!(ir, op, (0..rank as i64).contains(&along), "reduction dimension {along} has to be less than {rank}");
    let given = initial.dims().len();
    ensure!(ir, op, given == rank - 1, "initial value rank {given} has to be equal to {}", rank - 1);
    let others = (0..).zip(source.dims()).filter(|&(index, _)| index != along).map(|(_, size)| size);
    ensure!(ir, op, others.eq(initial.dims()), "incompatible input/initial value shapes");
    verify_kind(ir, op, scan.kind(ir), source.element())
}
