//! Making masks, and running one op under a mask.

use tenbuf_ir::decl::*;

use super::{MASK, dims, syntax_error, transfer};
use crate::{Contraction, Gather, MultiDimReduction, OuterProduct, Reduction, Transfer, TransferRead};

const ANY_MASK: TypeRule =
    TypeRule::Is(|ty| ty.is_vector() && ty.element() == Type::i1(), "vector of 1-bit signless integer values");

op! {
    /// A mask that is true below a constant bound in each dimension.
    pub struct ConstantMask = "vector.constant_mask" {
        results: { result: ANY_MASK },
        attrs: { mask_dim_sizes: DenseI64ArrayAttr },
        traits: [Pure],
        format: "$mask_dim_sizes attr-dict `:` type($result)",
        verify: verify_constant_mask,
    }

    /// A mask that is true below one of `bounds` in each dimension.
    pub struct CreateMask = "vector.create_mask" {
        operands: { bounds: [Index] },
        results: { result: ANY_MASK },
        traits: [Pure],
        format: "$bounds attr-dict `:` type($result)",
        verify: verify_create_mask,
    }

    /// Runs the one op of its body on the lanes where `mask` is true.
    pub struct Mask = "vector.mask" {
        operands: { mask: MASK, passthru: Optional(Any) },
        results: { results: [Any] },
        regions: { body: One },
        traits: [RecursiveEffects, Predicating, ImplicitTerminator("vector.yield")],
        parse: parse_mask,
        print: print_mask,
        verify: verify_mask,
    }

    /// Gives the results of a `vector.mask`.
    pub struct Yield = "vector.yield" {
        operands: { values: [Any] },
        traits: [Pure, ReturnLike],
        format: "attr-dict ($values^ `:` type($values))?",
    }
}

fn verify_constant_mask(ir: &Ir, op: Op) -> Result<()> {
    let (bounds, dims) = (ConstantMask(op).mask_dim_sizes(ir), dims(op.result(ir, 0).ty(ir)));
    if dims.is_empty() {
        ensure!(ir, op, bounds.len() == 1, "array attr must have length 1 for 0-D vectors");
        ensure!(ir, op, matches!(bounds[0], 0 | 1), "mask dim size must be either 0 or 1 for 0-D vectors");
        return Ok(());
    }
    ensure!(ir, op, bounds.len() == dims.len(), "must specify array attr of size equal vector result rank");
    for (&bound, (size, is_scalable)) in bounds.iter().zip(dims) {
        ensure!(
            ir,
            op,
            (0..=size).contains(&bound),
            "array attr of size out of bounds of vector result dimension size"
        );
        let is_uniform = bound == 0 || bound == size;
        ensure!(ir, op, !is_scalable || is_uniform, "only supports 'none set' or 'all set' scalable dimensions");
    }
    ensure!(
        ir,
        op,
        !bounds.contains(&0) || bounds.iter().all(|&bound| bound == 0),
        "expected all mask dim sizes to be zeros, as a result of conjunction with zero mask dim"
    );
    Ok(())
}

fn verify_create_mask(ir: &Ir, op: Op) -> Result<()> {
    let (count, rank) = (op.operands(ir).len(), op.result(ir, 0).ty(ir).dims().len());
    ensure!(ir, op, rank > 0 || count == 1, "must specify exactly one operand for 0-D create_mask");
    ensure!(ir, op, count == rank.max(1), "must specify an operand for each result vector dimension");
    Ok(())
}

fn parse_mask(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (mask, passthru) = (p.operand()?, p.eat(",").then(|| p.operand()).transpose()?);
    let body = p.region(&[])?;
    let only = body.entry(&p.ir).and_then(|block| block.first(&p.ir)).filter(|op| op.next(&p.ir).is_none());
    p.ensure_terminator(state.kind, body, state.loc);
    // The implied terminator yields what the masked op gives.
    if let Some((masked, end)) = only.and_then(|op| Some((op, op.next(&p.ir)?))) {
        let results = masked.results(&p.ir).to_vec();
        p.ir.set_operands(end, &results);
    }
    state.regions.push(body);
    p.attr_dict(state)?;
    p.expect(":")?;
    let mask_type = p.ty()?;
    state.results = p.arrow_types()?.into();
    state.operands.push(p.resolve(mask, mask_type)?);
    if let Some(passthru) = passthru {
        let ty = state
            .results
            .first()
            .ok_or_else(|| syntax_error(state, "expects a result if passthru operand is provided"));
        let value = p.resolve(passthru, *ty?)?;
        state.operands.push(value);
    }
    Ok(())
}

fn print_mask(p: &mut OpPrinter, op: Op) {
    let ir = p.ir();
    p.text(" ");
    p.values(op.operands(ir));
    p.text(" { ");
    if let Some(first) = op.children(ir).next() {
        p.op_without_results(first);
    }
    p.text(" }");
    p.attr_dict(op, &[]);
    p.text(" : ");
    p.ty(Mask(op).mask(ir).ty(ir));
    if !op.results(ir).is_empty() {
        p.text(" -> ");
        p.types_of(op.results(ir));
    }
}

/// The type of the mask that `op`, which has not been verified yet, runs under; none if it takes none.
fn expected_mask(ir: &Ir, op: Op) -> Option<Type> {
    if let Some(view) = Transfer::of(ir, op) {
        return Some(transfer::mask_type(view.vector_type(ir), view.permutation_map(ir)));
    }
    if let Some(contraction) = op.cast::<Contraction>(ir) {
        return Some(contraction.mask_type(ir));
    }
    let lanes = if op.is::<Reduction>(ir) || op.is::<MultiDimReduction>(ir) {
        op.operand(ir, 0)
    } else if op.is::<OuterProduct>(ir) {
        op.result(ir, 0)
    } else {
        op.cast::<Gather>(ir)?.indices(ir)
    };
    Some(lanes.ty(ir).with_element(Type::i1()))
}

fn verify_mask(ir: &Ir, op: Op) -> Result<()> {
    let body = op.region(ir, 0).entry(ir).ok_or_else(|| op.error(ir, "expects a terminator within the mask region"))?;
    let end = body.terminator(ir);
    ensure!(ir, op, body.arguments(ir).is_empty(), "region should have no arguments");
    ensure!(ir, op, body.ops(ir).nth(2).is_none(), "expects only one operation to mask");
    ensure!(
        ir,
        op,
        end.operands(ir).len() == op.results(ir).len(),
        "expects number of results to match mask region yielded values"
    );
    ensure!(
        ir,
        op,
        end.operand_types(ir).eq(op.result_types(ir)),
        "expects result type to match maskable operation result type"
    );
    let Some(masked) = end.prev(ir) else { return Ok(()) };
    let wanted = expected_mask(ir, masked);
    let wanted = wanted.ok_or_else(|| op.error(ir, "expects a MaskableOpInterface within the mask region"))?;
    ensure!(
        ir,
        op,
        masked.results(ir) == end.operands(ir),
        "expects all the results from the MaskableOpInterface to match all the values returned by the terminator"
    );
    ensure!(ir, op, Mask(op).mask(ir).ty(ir) == wanted, "expects a '{wanted}' mask for the maskable operation");
    if let Some(passthru) = Mask(op).passthru(ir) {
        let takes_one = masked.is::<TransferRead>(ir) || masked.is::<Gather>(ir);
        ensure!(ir, op, takes_one, "doesn't expect a passthru argument for this maskable operation");
        ensure!(ir, op, op.result_types(ir).eq([passthru.ty(ir)]), "expects passthru type to match result type");
    }
    Ok(())
}
