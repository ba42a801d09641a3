//! The ops whose regions say what to do with stored elements.

use tenbuf_ir::decl::*;

use crate::Encoding;

op! {
    /// Combines two elements, by a region for each case of which of them are stored.
    pub struct Binary = "sparse_tensor.binary" {
        operands: { x: Any, y: Any },
        results: { output: Any },
        optional: { left_identity: UnitAttr, right_identity: UnitAttr },
        regions: { overlap: One, left: One, right: One },
        traits: [Pure],
        format: r"$x `,` $y `:` attr-dict type($x) `,` type($y) `to` type($output) `\n`
                  `overlap` `=` $overlap `\n`
                  `left` `=` (`identity` $left_identity^):($left)? `\n`
                  `right` `=` (`identity` $right_identity^):($right)?",
        verify: verify_binary,
    }

    /// Maps an element, by one region if it is stored and by another if not.
    pub struct Unary = "sparse_tensor.unary" {
        operands: { x: Any },
        results: { output: Any },
        regions: { present: One, absent: One },
        traits: [Pure],
        format: r"$x attr-dict `:` type($x) `to` type($output) `\n` `present` `=` $present `\n` `absent` `=` $absent",
        verify: verify_unary,
    }

    /// One step of a reduction that starts from `identity`.
    pub struct Reduce = "sparse_tensor.reduce" {
        operands: { x: SameAs("output"), y: SameAs("output"), identity: SameAs("output") },
        results: { output: Any },
        regions: { body: One },
        traits: [Pure, SingleBlock],
        format: "$x `,` $y `,` $identity attr-dict `:` type($output) $body",
        verify: |ir, op| {
            let ty = op.result(ir, 0).ty(ir);
            verify_formula(ir, op, op.region(ir, 0), "reduce", &[ty, ty], ty)
        },
    }

    /// Keeps an element if the region says so.
    pub struct Select = "sparse_tensor.select" {
        operands: { x: Any },
        results: { output: SameAs("x") },
        regions: { body: One },
        traits: [Pure, SingleBlock],
        format: "$x attr-dict `:` type($x) $body",
        verify: |ir, op| verify_formula(ir, op, op.region(ir, 0), "select", &[op.result(ir, 0).ty(ir)], Type::i1()),
    }

    /// Runs its body on the coordinates and value of each stored element, and on the values so far.
    pub struct Foreach = "sparse_tensor.foreach" {
        operands: { tensor: RankedTensor, init_args: [Any] },
        results: { results: [Any] },
        optional: { order: AffineMapAttr },
        regions: { body: One },
        traits: [ImplicitTerminator("sparse_tensor.yield")],
        format: "`in` $tensor (`init` `(` $init_args^ `)`)? attr-dict `:` type($tensor) (`,` type($init_args)^)? \
                 (`->` type($results)^)? `do` $body",
        verify: verify_foreach,
    }

    /// Ends a region of one of the dialect's ops.
    pub struct Yield = "sparse_tensor.yield" {
        operands: { values: [Any] },
        traits: [Pure, Terminator, Parent(&[
            "sparse_tensor.binary", "sparse_tensor.unary", "sparse_tensor.reduce", "sparse_tensor.select",
            "sparse_tensor.foreach",
        ])],
        format: "$values attr-dict `:` type($values)",
    }
}

/// Checks that `region` makes one `output` of `inputs`.
fn verify_formula(ir: &Ir, op: Op, region: Region, name: &str, inputs: &[Type], output: Type) -> Result<()> {
    let block = region.entry(ir).ok_or_else(|| op.error(ir, format!("{name} region must have a block")))?;
    let count = inputs.len();
    ensure!(ir, op, block.arguments(ir).len() == count, "{name} region must have exactly {count} arguments");
    ensure!(ir, op, block.argument_types(ir).eq(inputs.iter().copied()), "{name} region argument type mismatch");
    let end = block.terminator(ir);
    ensure!(ir, op, end.is::<Yield>(ir), "{name} region must end with sparse_tensor.yield");
    ensure!(ir, op, end.operand_types(ir).eq([output]), "{name} region yield type mismatch");
    Ok(())
}

fn verify_binary(ir: &Ir, op: Op) -> Result<()> {
    let view = Binary(op);
    let (x, y, output) = (view.x(ir).ty(ir), view.y(ir).ty(ir), view.output(ir).ty(ir));
    let cases = [
        ("overlap", view.overlap(ir), &[x, y][..], None),
        ("left", view.left(ir), &[x], view.left_identity(ir)),
        ("right", view.right(ir), &[y], view.right_identity(ir)),
    ];
    for (name, region, inputs, identity) in cases {
        if !region.is_empty(ir) {
            verify_formula(ir, op, region, name, inputs, output)?;
        } else if identity.is_some() {
            ensure!(
                ir,
                op,
                inputs == [output],
                "{name}=identity requires its argument to have the same type as the output"
            );
        }
    }
    Ok(())
}

fn verify_unary(ir: &Ir, op: Op) -> Result<()> {
    let (view, output) = (Unary(op), op.result(ir, 0).ty(ir));
    if !view.present(ir).is_empty(ir) {
        verify_formula(ir, op, view.present(ir), "present", &[view.x(ir).ty(ir)], output)?;
    }
    let Some(absent) = view.absent(ir).entry(ir) else { return Ok(()) };
    verify_formula(ir, op, view.absent(ir), "absent", &[], output)?;
    let value = absent.terminator(ir).operand(ir, 0);
    let is_local = value.block(ir) == op.block(ir) || value.block(ir) == Some(absent);
    let is_constant = value.defining_op(ir).is_some_and(|source| source.has(ir, Trait::Constant));
    ensure!(
        ir,
        op,
        is_constant || !is_local,
        "absent region cannot yield a linalg argument or a locally computed value"
    );
    Ok(())
}

fn verify_foreach(ir: &Ir, op: Op) -> Result<()> {
    let (view, tensor) = (Foreach(op), op.operand(ir, 0).ty(ir));
    let body = view.body(ir).entry(ir).ok_or_else(|| op.error(ir, "expects a body"))?;
    let (rank, carried) = (tensor.dims().len(), op.operand_types(ir).skip(1));
    let levels = Encoding::of(tensor).map_or(rank, |encoding| encoding.levels.len());
    let order_fits = view.order(ir).is_none_or(|order| order.dims() == levels);
    ensure!(ir, op, order_fits, "Level traverse order does not match tensor's level rank");
    ensure!(ir, op, body.arguments(ir).len() == rank + 1 + carried.len(), "Unmatched number of arguments in the block");
    ensure!(ir, op, op.result_types(ir).eq(carried), "Mismatch in types of init arguments and results");
    let yields_results = body.terminator(ir).operand_types(ir).eq(op.result_types(ir));
    ensure!(ir, op, yields_results, "Mismatch in types of yield values and results");
    ensure!(ir, op, body.argument_types(ir).take(rank).all(Type::is_index), "Expecting Index type for each coordinate");
    let element = tensor.element();
    ensure!(
        ir,
        op,
        body.argument(ir, rank).ty(ir) == element,
        "Unmatched element type between input tensor and block argument, expected '{element}'"
    );
    Ok(())
}
