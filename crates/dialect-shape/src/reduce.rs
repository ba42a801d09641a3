//! Folding over the extents of a shape.

use tenbuf_ir::decl::*;

use crate::types::*;

op! {
    /// Runs its body on the position and value of each extent, and on the values so far.
    pub struct Reduce = "shape.reduce" {
        operands: { shape: Is(is_shape, SHAPE), init_vals: [Any] },
        results: { results: [Any] },
        regions: { body: One },
        traits: [ImplicitTerminator("shape.yield")],
        parse: parse_reduce,
        print: print_reduce,
        verify: verify_reduce,
    }

    /// The next values of a `shape.reduce`.
    pub struct Yield = "shape.yield" {
        operands: { values: [Any] },
        traits: [Pure, ReturnLike, Parent(&["shape.reduce", "shape.function_library"])],
        format: "attr-dict ($values^ `:` type($values))?",
        verify: verify_yield,
    }
}

fn parse_reduce(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let operands = p.operands_in("(", ")")?;
    let (&shape, initial) = operands.split_first().ok_or_else(|| p.missing("expected a shape to reduce"))?;
    p.expect(":")?;
    let ty = p.ty()?;
    state.results = p.arrow_types()?.into();
    state.group(&[p.resolve(shape, ty)?]);
    let initial = p.resolve_each(initial, &state.results)?;
    state.group(&initial);
    state.regions.push(p.region(&[])?);
    p.attr_dict(state)
}

fn print_reduce(p: &mut OpPrinter, op: Op) {
    let (ir, reduce) = (p.ir(), Reduce(op));
    p.text("(");
    p.values(op.operands(ir));
    p.text(") : ");
    p.ty(reduce.shape(ir).ty(ir));
    p.arrow_types(op.results(ir));
    p.text(" ");
    p.region(reduce.body(ir), RegionStyle::FULL);
    p.attr_dict(op, &[]);
}

/// The block of an op whose region must have exactly one.
pub(crate) fn only_block(ir: &Ir, op: Op) -> Result<Block> {
    let block = op.region(ir, 0).only_block(ir);
    block.ok_or_else(|| op.error(ir, "region #0 failed to verify constraint: region with 1 blocks"))
}

fn verify_reduce(ir: &Ir, op: Op) -> Result<()> {
    let (body, reduce) = (only_block(ir, op)?, Reduce(op));
    let count = op.operands(ir).len() + 1;
    ensure!(ir, op, body.arguments(ir).len() == count, "ReduceOp body is expected to have {count} arguments");
    let extent = if reduce.shape(ir).ty(ir).is_tensor() { Type::index() } else { size_type() };
    let wanted = [Type::index(), extent].into_iter().chain(op.operand_types(ir).skip(1));
    for (index, (found, wanted)) in body.argument_types(ir).zip(wanted).enumerate() {
        ensure!(ir, op, found == wanted, "argument {index} of ReduceOp body is expected to be of type '{wanted}'");
    }
    Ok(())
}

fn verify_yield(ir: &Ir, op: Op) -> Result<()> {
    let results = op.parent(ir).map_or(&[][..], |parent| parent.results(ir));
    ensure!(
        ir,
        op,
        op.operands(ir).len() == results.len(),
        "number of operands does not match number of results of its parent"
    );
    let matches = op.operand_types(ir).eq(results.iter().map(|result| result.ty(ir)));
    ensure!(ir, op, matches, "types mismatch between yield op and its parent");
    Ok(())
}
