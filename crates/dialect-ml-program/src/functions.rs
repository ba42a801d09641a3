//! Functions, and graphs whose ops run in any order that their operands allow.

use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::Function;

op! {
    /// A function whose ops run in order.
    pub struct Func = "ml_program.func" {
        attrs: { sym_name: SymbolNameAttr, function_type: TypeAttr },
        optional: { arg_attrs: ArrayAttr, res_attrs: ArrayAttr, sym_visibility: StrAttr },
        regions: { body: One },
        traits: [Trait::Function, Isolated],
        parse: |p, state| p.function(state),
        print: |p, op| p.function(op),
    }

    /// A function whose ops are ordered only by their operands.
    pub struct Subgraph = "ml_program.subgraph" {
        attrs: { sym_name: SymbolNameAttr, function_type: TypeAttr },
        optional: { arg_attrs: ArrayAttr, res_attrs: ArrayAttr, sym_visibility: StrAttr },
        regions: { body: One },
        traits: [Trait::Function, Isolated, SingleBlock, GraphRegion],
        parse: |p, state| p.function(state),
        print: |p, op| p.function(op),
    }

    /// Returns from an `ml_program.func`.
    pub struct Return = "ml_program.return" {
        operands: { values: [Any] },
        traits: [Pure, ReturnLike, Parent(&["ml_program.func"])],
        format: "attr-dict ($values^ `:` type($values))?",
        verify: verify_return,
    }

    /// The results of an `ml_program.subgraph`.
    pub struct Output = "ml_program.output" {
        operands: { values: [Any] },
        traits: [Pure, ReturnLike, Parent(&["ml_program.subgraph"])],
        format: "attr-dict ($values^ `:` type($values))?",
        verify: verify_return,
    }
}

fn verify_return(ir: &Ir, op: Op) -> Result<()> {
    let Some(function) = Function::around(ir, op) else { return Ok(()) };
    let (name, outputs, count) = (function.name(ir), function.outputs(ir), op.operands(ir).len());
    ensure!(
        ir,
        op,
        count == outputs.len(),
        "has {count} operands, but enclosing function (@{name}) returns {}",
        outputs.len()
    );
    for (index, (found, &wanted)) in op.operand_types(ir).zip(outputs).enumerate() {
        ensure!(
            ir,
            op,
            found == wanted,
            "type of return operand {index} ('{found}') doesn't match function result type ('{wanted}') in function @{name}"
        );
    }
    Ok(())
}
