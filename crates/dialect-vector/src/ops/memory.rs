//! Loads and stores of vectors, plain, masked and indexed.

use tenbuf_ir::decl::*;

use super::{MASK, VECTOR, has_dims, source_and_result};
use crate::AlignmentAttr;

const FIXED_MASK: TypeRule = TypeRule::Is(
    |ty| has_dims(ty) && !ty.is_scalable() && ty.element() == Type::i1(),
    "fixed-length vector of 1-bit signless integer values",
);
const INDEX_VECTOR: TypeRule =
    TypeRule::Is(|ty| has_dims(ty) && ty.element().is_int_or_index(), "vector of integer or index values");
const TENSOR_OR_MEMREF: TypeRule =
    TypeRule::Is(|ty| !ty.is_vector() && ty.rank().is_some(), "Tensor or MemRef of any type values");
const STATIC_MEMREF: TypeRule =
    TypeRule::Is(|ty| ty.is_memref() && ty.has_static_shape(), "statically shaped memref of any type values");

op! {
    /// The vector that starts at `indices` of `base`.
    pub struct Load = "vector.load" {
        operands: { base: RankedMemRef, indices: [Index] },
        results: { result: AnyVector },
        optional: { nontemporal: BoolAttr, alignment: AlignmentAttr },
        traits: [Reads("base")],
        format: "$base `[` $indices `]` `` custom<Hints>(attr-dict) `:` type($base) `,` type($result)",
        directives: [HINTS],
        verify: |ir, op| verify_plain(ir, op, Load(op).result(ir)),
    }

    /// Writes a vector at `indices` of `base`.
    pub struct Store = "vector.store" {
        operands: { value: AnyVector, base: RankedMemRef, indices: [Index] },
        optional: { nontemporal: BoolAttr, alignment: AlignmentAttr },
        traits: [Writes("base")],
        format: "$value `,` $base `[` $indices `]` `` custom<Hints>(attr-dict) `:` type($base) `,` type($value)",
        directives: [HINTS],
        verify: |ir, op| verify_plain(ir, op, Store(op).value(ir)),
    }

    /// A load that takes `pass_thru` where `mask` is false.
    pub struct MaskedLoad = "vector.maskedload" {
        operands: { base: RankedMemRef, indices: [Index], mask: MASK, pass_thru: SameAs("result") },
        results: { result: VECTOR },
        optional: { alignment: AlignmentAttr },
        traits: [Reads("base")],
        format: MASKED_LOAD,
        verify: |ir, op| verify_masked(ir, op, "indices", "pass_thru", usize::MAX),
    }

    /// A store that skips the elements where `mask` is false.
    pub struct MaskedStore = "vector.maskedstore" {
        operands: { base: RankedMemRef, indices: [Index], mask: MASK, value: VECTOR },
        optional: { alignment: AlignmentAttr },
        traits: [Writes("base")],
        format: MASKED_STORE,
        verify: |ir, op| verify_masked(ir, op, "indices", "value", usize::MAX),
    }

    /// Spreads consecutive elements of `base` over the lanes where `mask` is true.
    pub struct ExpandLoad = "vector.expandload" {
        operands: { base: RankedMemRef, indices: [Index], mask: FIXED_MASK, pass_thru: SameAs("result") },
        results: { result: VECTOR },
        optional: { alignment: AlignmentAttr },
        traits: [Reads("base")],
        format: MASKED_LOAD,
        verify: |ir, op| verify_masked(ir, op, "indices", "pass_thru", 1),
    }

    /// Packs the lanes where `mask` is true into consecutive elements of `base`.
    pub struct CompressStore = "vector.compressstore" {
        operands: { base: RankedMemRef, indices: [Index], mask: FIXED_MASK, value: VECTOR },
        optional: { alignment: AlignmentAttr },
        traits: [Writes("base")],
        format: MASKED_STORE,
        verify: |ir, op| verify_masked(ir, op, "indices", "value", 1),
    }

    /// The elements that lie `indices` past `offsets` of `base`, and `pass_thru` where `mask` is false.
    pub struct Gather = "vector.gather" {
        operands: {
            base: TENSOR_OR_MEMREF, offsets: [Index], indices: INDEX_VECTOR, mask: MASK, pass_thru: SameAs("result"),
        },
        results: { result: VECTOR },
        optional: { alignment: AlignmentAttr },
        traits: [Reads("base")],
        format: "$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:` type($base) `,` \
                 type($indices) `,` type($mask) `,` type($pass_thru) `into` type($result)",
        verify: |ir, op| verify_indexed(ir, op, "pass_thru"),
    }

    /// Writes the lanes where `mask` is true to the elements that lie `indices` past `offsets` of `base`.
    pub struct Scatter = "vector.scatter" {
        operands: { base: TENSOR_OR_MEMREF, offsets: [Index], indices: INDEX_VECTOR, mask: MASK, value: VECTOR },
        results: { result: Optional(SameAs("base")) },
        optional: { alignment: AlignmentAttr },
        traits: [Writes("base"), DestinationStyle("base")],
        format: "$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $value attr-dict `:` type($base) `,` \
                 type($indices) `,` type($mask) `,` type($value) (`->` type($result)^)?",
        verify: |ir, op| verify_result_for_tensor(ir, op, Scatter(op).base(ir)).and_then(|()| verify_indexed(ir, op, "value")),
    }

    /// A buffer of scalars as a buffer of vectors.
    pub struct TypeCast = "vector.type_cast" {
        operands: { memref: STATIC_MEMREF },
        results: { result: RankedMemRef },
        traits: [Pure, ViewOf("memref")],
        format: "$memref attr-dict `:` type($memref) `to` type($result)",
        verify: verify_type_cast,
    }
}

const MASKED_LOAD: &str = "$base `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:` type($base) `,` type($mask) `,` \
                           type($pass_thru) `into` type($result)";
const MASKED_STORE: &str =
    "$base `[` $indices `]` `,` $mask `,` $value attr-dict `:` type($base) `,` type($mask) `,` type($value)";

/// An attribute dictionary that leaves out `nontemporal = false`, which the generic form shows only if it was given.
const HINTS: Directive = Directive::new(
    "Hints",
    |p, slots| p.attr_dict(slots.state()),
    |p, arguments| {
        let is_set = arguments.op().attr(p.ir(), "nontemporal") == Some(Attr::bool(true));
        p.attr_dict(arguments.op(), if is_set { &[] } else { &["nontemporal"] });
    },
);

pub(super) fn verify_result_for_tensor(ir: &Ir, op: Op, base: Value) -> Result<()> {
    let (results, tensors) = (op.results(ir).len(), usize::from(base.ty(ir).is_tensor()));
    ensure!(
        ir,
        op,
        results == tensors,
        "expected the number of tensor results ({results}) to be equal to the number of output tensors ({tensors})"
    );
    Ok(())
}

fn field_type(ir: &Ir, op: Op, field: &str) -> Type {
    op.field_slot(ir, field).get(ir).ty(ir)
}

/// Checks that the operand field `start` names an element of the base, which holds the scalars of `vector`.
fn verify_start(ir: &Ir, op: Op, start: &str, element: Type, vector: Type) -> Result<()> {
    let rank = field_type(ir, op, "base").dims().len();
    ensure!(ir, op, element == vector.element(), "base and vector element types should match");
    ensure!(ir, op, op.field(ir, start).len() == rank, "requires {rank} indices");
    Ok(())
}

fn verify_plain(ir: &Ir, op: Op, vector: Value) -> Result<()> {
    let (base, vector) = (field_type(ir, op, "base"), vector.ty(ir));
    let is_single = !vector.is_scalable() && vector.element_count() == Some(1);
    let is_contiguous = base.strides_and_offset().is_some_and(|(strides, _)| strides.last().is_none_or(|&it| it == 1));
    ensure!(ir, op, is_single || is_contiguous, "most minor memref dim must have unit stride");
    if base.element().is_vector() {
        ensure!(ir, op, base.element() == vector, "base memref and vector types should match");
    }
    let is_deep_enough = base.dims().len() >= vector.dims().len();
    ensure!(ir, op, is_deep_enough, "the memref has lower rank than the vector");
    verify_start(ir, op, "indices", base.element().element(), vector)
}

/// Checks an op whose mask has the first `shared_dims` sizes of its operand `vector`.
fn verify_masked(ir: &Ir, op: Op, start: &str, vector: &str, shared_dims: usize) -> Result<()> {
    let [base, mask, vector] = ["base", "mask", vector].map(|field| field_type(ir, op, field));
    verify_start(ir, op, start, base.element(), vector)?;
    let fits = vector.dims().iter().take(shared_dims).eq(mask.dims().iter().take(shared_dims));
    ensure!(ir, op, fits, "expected the shape of '{vector}' to match the mask '{mask}'");
    Ok(())
}

fn verify_indexed(ir: &Ir, op: Op, vector: &str) -> Result<()> {
    verify_masked(ir, op, "offsets", vector, usize::MAX)?;
    let (indices, vector) = (field_type(ir, op, "indices"), field_type(ir, op, vector));
    ensure!(
        ir,
        op,
        indices.dims() == vector.dims(),
        "expected the shape of '{vector}' to match the indices '{indices}'"
    );
    Ok(())
}

fn verify_type_cast(ir: &Ir, op: Op) -> Result<()> {
    let (source, result) = source_and_result(ir, op);
    let is_row_major = source.has_identity_layout()
        || source.strides_and_offset().is_some_and(|it| Some(it) == source.with_layout(None).strides_and_offset());
    ensure!(ir, op, is_row_major, "expects operand to be a memref with identity layout");
    ensure!(ir, op, result.has_identity_layout(), "expects result to be a memref with identity layout");
    ensure!(ir, op, source.memory_space() == result.memory_space(), "expects result in same memory space");
    let (from, to) = (source.element(), result.element());
    ensure!(
        ir,
        op,
        from.element() == to.element(),
        "expects result and operand with same underlying scalar type: '{result}'"
    );
    let is_same_shape = source.dims().iter().chain(from.dims()).eq(result.dims().iter().chain(to.dims()));
    ensure!(ir, op, is_same_shape, "expects concatenated result and operand shapes to be equal: '{result}'");
    Ok(())
}
