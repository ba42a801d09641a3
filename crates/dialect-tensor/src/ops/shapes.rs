//! Ops that ask about a tensor's shape, or give its elements another.

use tenbuf_dialect_memref::shape::{self, ReassociationAttr};
use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::Mixed;
use tenbuf_ir::smallvec::SmallVec;

const NUMBERS: TypeRule = TypeRule::Is(
    |ty| ty.is_tensor() && (ty.element().is_integer() || ty.element().is_float()),
    "tensor of integer or floating-point values",
);

op! {
    /// The same tensor, with more or less of its shape in the type.
    pub struct Cast = "tensor.cast" {
        operands: { source: AnyTensor },
        results: { dest: AnyTensor },
        traits: [Pure, Named("cast")],
        format: "$source attr-dict `:` type($source) `to` type($dest)",
        verify: |ir, op| shape::verify_cast(ir, op, |from, to| from.element() == to.element() && from.is_shape_compatible(to)),
    }

    /// The same bits, as elements of another type of that width.
    pub struct Bitcast = "tensor.bitcast" {
        operands: { source: NUMBERS },
        results: { dest: NUMBERS },
        traits: [Pure],
        format: "$source attr-dict `:` type($source) `to` type($dest)",
        verify: |ir, op| shape::verify_cast(ir, op, has_same_bits),
    }

    /// The size of a tensor in one dimension.
    pub struct Dim = "tensor.dim" {
        operands: {
            source: Is(|ty| ty.is_tensor() && ty.rank() != Some(0), "non-0-ranked or unranked tensor"),
            index: Index,
        },
        results: { result: Index },
        traits: [Pure, Named("dim")],
        format: "attr-dict $source `,` $index `:` type($source)",
    }

    /// The number of dimensions of a tensor.
    pub struct Rank = "tensor.rank" {
        operands: { tensor: AnyTensor },
        results: { result: Index },
        traits: [Pure, Named("rank")],
        format: "$tensor attr-dict `:` type($tensor)",
    }

    /// The same elements, with the sizes that another tensor lists.
    pub struct Reshape = "tensor.reshape" {
        operands: {
            source: AnyTensor,
            shape: Is(|ty| ty.is_tensor() && shape::is_shape_list(ty), "1D tensor of signless integer or index values"),
        },
        results: { result: AnyTensor },
        traits: [Pure, Named("reshape")],
        format: "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)",
        verify: verify_reshape,
    }

    /// A tensor with its dimensions split.
    pub struct ExpandShape = "tensor.expand_shape" {
        operands: { src: RankedTensor, output_shape: [Index] },
        results: { result: RankedTensor },
        attrs: { reassociation: ReassociationAttr, static_output_shape: DenseI64ArrayAttr },
        traits: [Pure, Named("expanded")],
        format: "$src $reassociation `output_shape` custom<DynamicIndexList>($output_shape, $static_output_shape) \
                 attr-dict `:` type($src) `into` type($result)",
        verify: verify_expand,
    }

    /// A tensor with neighbouring dimensions merged.
    pub struct CollapseShape = "tensor.collapse_shape" {
        operands: { src: RankedTensor },
        results: { result: RankedTensor },
        attrs: { reassociation: ReassociationAttr },
        traits: [Pure, Named("collapsed")],
        format: "$src $reassociation attr-dict `:` type($src) `into` type($result)",
        verify: verify_collapse,
    }
}

impl ExpandShape {
    /// The sizes of the result, as the op gives them.
    pub fn sizes(self, ir: &Ir) -> SmallVec<[Mixed; 4]> {
        Mixed::list(self.static_output_shape(ir), self.output_shape(ir))
    }
}

fn has_same_bits(from: Type, to: Type) -> bool {
    from.element().bit_width() == to.element().bit_width() && from.is_shape_compatible(to)
}

fn verify_reshape(ir: &Ir, op: Op) -> Result<()> {
    let counts = [op.operand(ir, 0), op.result(ir, 0)].map(|value| value.ty(ir).element_count());
    let agree = !matches!(counts, [Some(from), Some(to)] if from != to);
    ensure!(ir, op, agree, "source and destination tensor should have the same number of elements");
    shape::verify_reshape(ir, op)
}

fn verify_expand(ir: &Ir, op: Op) -> Result<()> {
    let (expand, result) = (ExpandShape(op), op.result(ir, 0).ty(ir));
    shape::verify_output_shape(ir, op, result, expand.static_output_shape(ir), expand.output_shape(ir))?;
    shape::verify_reassociation(ir, op, result, expand.src(ir).ty(ir), &expand.reassociation(ir))
}

fn verify_collapse(ir: &Ir, op: Op) -> Result<()> {
    let collapse = CollapseShape(op);
    shape::verify_reassociation(
        ir,
        op,
        collapse.src(ir).ty(ir),
        collapse.result(ir).ty(ir),
        &collapse.reassociation(ir),
    )
}
