//! Libraries of the functions that give ops their shapes, and the `shape.lib` attribute that names them.

use tenbuf_ir::decl::*;
use tenbuf_ir::hashbrown::HashSet;
use tenbuf_ir::{AttrSite, DialectAttrVerifier, Ident, inventory};

op! {
    /// Shape functions, and for each op name the one that applies.
    pub struct FunctionLibrary = "shape.function_library" {
        attrs: { sym_name: SymbolNameAttr, mapping: DictAttr },
        optional: { sym_visibility: StrAttr },
        regions: { body: One },
        traits: [Isolated, SymbolTable, SingleBlock, NoTerminator, DefaultDialect("shape")],
        format: "$sym_name attr-dict-with-keyword $body `mapping` $mapping",
        verify: |ir, op| {
            let body = crate::reduce::only_block(ir, op)?;
            ensure!(ir, op, body.arguments(ir).is_empty(), "region should have no arguments");
            Ok(())
        },
    }

    /// A function that computes shapes.
    pub struct Func = "shape.func" {
        attrs: { sym_name: SymbolNameAttr, function_type: TypeAttr },
        optional: { arg_attrs: ArrayAttr, res_attrs: ArrayAttr, sym_visibility: StrAttr },
        regions: { body: One },
        traits: [Function, Isolated, AllocationScope, DefaultDialect("shape")],
        parse: |p, state| p.function(state),
        print: |p, op| p.function(op),
    }

    /// Returns from a `shape.func`.
    pub struct Return = "shape.return" {
        operands: { values: [Any] },
        traits: [Pure, ReturnLike, Parent(&["shape.func"])],
        format: "attr-dict ($values^ `:` type($values))?",
    }
}

const LIBRARIES: &str = "shape.lib";

inventory::submit! { DialectAttrVerifier::new(LIBRARIES, verify_libraries) }

fn verify_libraries(ir: &Ir, op: Op, site: AttrSite, name: Ident, value: Attr) -> Result<()> {
    if site != AttrSite::Op || name.as_str() != LIBRARIES {
        return Ok(());
    }
    let fault = |message: String| Diagnostic::error(op.loc(ir), message);
    if !op.has(ir, Trait::SymbolTable) {
        return Err(fault("shape.lib attribute may only be on op implementing SymbolTable".into()));
    }
    let mut mapped = HashSet::new();
    for reference in value.as_array().unwrap_or(&[value]) {
        let path = reference.as_symbol_path();
        let path = path.ok_or_else(|| fault("only a symbol or an array of symbols is allowed as shape.lib".into()))?;
        let child = |table: Op, &name: &Ident| table.children(ir).find(|child| child.symbol_name(ir) == Some(name));
        let library = path.iter().try_fold(op, child).and_then(|found| found.cast::<FunctionLibrary>(ir));
        let library =
            library.ok_or_else(|| fault(format!("{reference} does not refer to a shape function library")))?;
        if let Some((name, _)) = library.mapping(ir).entries().iter().find(|(name, _)| !mapped.insert(*name)) {
            return Err(fault(format!("only one op to shape mapping allowed, found multiple for `{name}`")));
        }
    }
    Ok(())
}
