//! Making vectors from scalars, and reaching their elements and rows.

use tenbuf_ir::decl::*;

use super::{FIXED, dims, source_and_result, vector_of, verify_same_element};

/// A position that gives poison.
pub const POISON_INDEX: i64 = -1;

const INDEX_ROW: TypeRule = TypeRule::Is(
    |ty| ty.is_vector() && ty.dims().len() == 1 && ty.element().is_index(),
    "vector of index values of ranks 1",
);

op! {
    /// `source`, repeated along new leading dimensions and along its own dimensions of size 1.
    pub struct Broadcast = "vector.broadcast" {
        operands: { source: Any },
        results: { vector: AnyVector },
        traits: [Pure],
        format: "$source attr-dict `:` type($source) `to` type($vector)",
        verify: verify_broadcast,
    }

    /// The element or the lower-rank vector at a position of `source`.
    pub struct Extract = "vector.extract" {
        operands: { source: AnyVector, dynamic_position: [Index] },
        results: { result: Any },
        attrs: { static_position: DenseI64ArrayAttr },
        traits: [Pure],
        format: "$source `` custom<DynamicIndexList>($dynamic_position, $static_position) attr-dict \
                 `:` type($result) `from` type($source)",
        verify: verify_extract,
        finish: super::old::convert_position,
    }

    /// A vector equal to `dest`, except for the element or the lower-rank vector at a position.
    pub struct Insert = "vector.insert" {
        operands: { value: Any, dest: AnyVector, dynamic_position: [Index] },
        results: { result: SameAs("dest") },
        attrs: { static_position: DenseI64ArrayAttr },
        traits: [Pure],
        format: "$value `,` $dest custom<DynamicIndexList>($dynamic_position, $static_position) attr-dict \
                 `:` type($value) `into` type($dest)",
        verify: verify_insert,
        finish: super::old::convert_position,
    }

    /// A vector of `elements`, in row-major order.
    pub struct FromElements = "vector.from_elements" {
        operands: { elements: [ElementOf("dest")] },
        results: { dest: FIXED },
        traits: [Pure],
        format: "$elements attr-dict `:` type($dest)",
        verify: |ir, op| verify_element_count(ir, op, op.result(ir, 0), op.operands(ir)),
    }

    /// The elements of `source`, in row-major order.
    pub struct ToElements = "vector.to_elements" {
        operands: { source: AnyVector },
        results: { elements: [ElementOf("source")] },
        traits: [Pure],
        format: "$source attr-dict `:` type($source)",
        verify: |ir, op| verify_element_count(ir, op, op.operand(ir, 0), op.results(ir)),
        infer: element_types,
    }

    /// The vector 0, 1, 2 and so on.
    pub struct Step = "vector.step" {
        results: { result: INDEX_ROW },
        traits: [Pure],
        format: "attr-dict `:` type($result)",
    }

    /// The factor by which the machine multiplies each scalable dimension.
    pub struct VectorScale = "vector.vscale" {
        results: { result: Index },
        traits: [Pure, Named("vscale")],
        format: "attr-dict",
    }
}

fn verify_broadcast(ir: &Ir, op: Op) -> Result<()> {
    let (source, result) = source_and_result(ir, op);
    verify_same_element(ir, op, 0)?;
    ensure!(ir, op, source.is_vector() || source == result.element(), "source type is not a vector");
    ensure!(ir, op, source.dims().len() <= result.dims().len(), "source rank higher than destination rank");
    let spelled = |(size, is_scalable)| if is_scalable { format!("[{size}]") } else { format!("{size}") };
    for (from, to) in dims(source).into_iter().rev().zip(dims(result).into_iter().rev()) {
        ensure!(ir, op, from == to || from == (1, false), "dimension mismatch ({} vs. {})", spelled(from), spelled(to));
    }
    Ok(())
}

/// Checks the op's position in `whole`, and returns the type of what lies there.
fn verify_position(ir: &Ir, op: Op, whole: Type, position: &[i64]) -> Result<Type> {
    ensure!(
        ir,
        op,
        position.iter().filter(|&&index| index == DYNAMIC).count() == op.field(ir, "dynamic_position").len(),
        "mismatch between dynamic and static positions"
    );
    ensure!(
        ir,
        op,
        position.len() <= whole.dims().len(),
        "expected position attribute of rank no greater than vector rank"
    );
    for (number, (&index, &size)) in (1..).zip(position.iter().zip(whole.dims())) {
        ensure!(
            ir,
            op,
            index == DYNAMIC || (POISON_INDEX..size).contains(&index),
            "expected position attribute #{number} to be a non-negative integer smaller than the corresponding vector \
             dimension or poison (-1)"
        );
    }
    let rest = &dims(whole)[position.len()..];
    Ok(if rest.is_empty() { whole.element() } else { vector_of(rest, whole.element()) })
}

fn verify_extract(ir: &Ir, op: Op) -> Result<()> {
    let (source, result) = source_and_result(ir, op);
    let part = verify_position(ir, op, source, Extract(op).static_position(ir))?;
    ensure!(ir, op, result.rank() != Some(0), "expected a scalar instead of a 0-d vector as the result type");
    // A vector of one element may stand for that element, and the other way round.
    let holds = |vector: Type, scalar: Type| vector.is_vector() && vector.dims() == [1] && vector.element() == scalar;
    ensure!(
        ir,
        op,
        part == result || holds(part, result) || holds(result, part),
        "inferred type(s) '{part}' are incompatible with return type(s) of operation '{result}'"
    );
    Ok(())
}

fn verify_insert(ir: &Ir, op: Op) -> Result<()> {
    let (value, dest) = source_and_result(ir, op);
    verify_same_element(ir, op, 0)?;
    let part = verify_position(ir, op, dest, Insert(op).static_position(ir))?;
    ensure!(ir, op, value.rank() != Some(0), "expected a scalar instead of a 0-d vector as the source operand");
    ensure!(
        ir,
        op,
        value.rank() == part.rank() && value.is_vector() == value.is_shaped(),
        "expected position attribute rank + source rank to match dest vector rank"
    );
    Ok(())
}

fn element_types(ir: &Ir, state: &OpState) -> Option<Vec<Type>> {
    /// A few characters of text must not ask for all the memory there is.
    const MOST_RESULTS: u64 = 1 << 20;
    let source = state.operands.first()?.ty(ir);
    Some(vec![source.element(); source.element_count().filter(|&count| count <= MOST_RESULTS)? as usize])
}

fn verify_element_count(ir: &Ir, op: Op, vector: Value, elements: &[Value]) -> Result<()> {
    let (ty, count) = (vector.ty(ir), elements.len());
    ensure!(
        ir,
        op,
        ty.element_count() == Some(count as u64),
        "expected one value for each element of '{ty}', got {count}"
    );
    Ok(())
}
