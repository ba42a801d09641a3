//! The ops of the `builtin` dialect.

use crate::decl::*;

op! {
    /// A container of functions, globals and other modules.
    pub struct ModuleOp = "builtin.module" {
        optional: { sym_name: SymbolNameAttr, sym_visibility: StrAttr },
        regions: { body: One },
        traits: [Isolated, SymbolTable, SingleBlock, NoTerminator, GraphRegion, DefaultDialect("builtin")],
        format: "($sym_name^)? attr-dict-with-keyword $body",
        verify: verify_module,
    }

    /// A conversion between types that a later pass is to remove.
    pub struct UnrealizedConversionCast = "builtin.unrealized_conversion_cast" {
        operands: { inputs: [Any] },
        results: { outputs: [Any] },
        traits: [Pure, HidesUses],
        format: "($inputs^ `:` type($inputs))? `to` type($outputs) attr-dict",
        verify: verify_cast,
    }
}

fn verify_module(ir: &Ir, op: Op) -> Result<()> {
    let body = ModuleOp(op).body(ir);
    ensure!(ir, op, !body.is_empty(ir), "region #0 failed to verify constraint: region with 1 blocks");
    ensure!(ir, op, body.arguments(ir).is_empty(), "region should have no arguments");
    for (name, _) in op.discardable_attrs(ir).entries() {
        let name = name.as_str();
        ensure!(ir, op, name.contains('.'), "can only contain attributes with dialect-prefixed names, found: '{name}'");
    }
    Ok(())
}

fn verify_cast(ir: &Ir, op: Op) -> Result<()> {
    ensure!(ir, op, !op.results(ir).is_empty(), "expected at least one result for cast operation");
    Ok(())
}
