//! The ops.

use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::Function;

op! {
    /// A function. Without a body it is defined elsewhere.
    pub struct Func = "func.func" {
        attrs: { sym_name: SymbolNameAttr, function_type: TypeAttr },
        optional: { sym_visibility: StrAttr, arg_attrs: ArrayAttr, res_attrs: ArrayAttr, no_inline: UnitAttr },
        regions: { body: One },
        traits: [Trait::Function, Isolated, AllocationScope, DefaultDialect("func")],
        parse: |p, state| p.function(state),
        print: |p, op| p.function(op),
    }

    /// Calls a function by name.
    pub struct Call = "func.call" {
        operands: { arguments: [Any] },
        results: { outputs: [Any] },
        attrs: { callee: FlatSymbolRefAttr },
        optional: { arg_attrs: ArrayAttr, res_attrs: ArrayAttr, no_inline: UnitAttr },
        traits: [Trait::Call],
        format: "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, results)",
        verify_symbols: verify_call,
    }

    /// Calls a function value.
    pub struct CallIndirect = "func.call_indirect" {
        operands: { callee: Is(|ty| ty.signature().is_some(), "function type"), arguments: [Any] },
        results: { outputs: [Any] },
        optional: { arg_attrs: ArrayAttr, res_attrs: ArrayAttr },
        parse: parse_indirect,
        print: print_indirect,
        verify: |ir, op| verify_signature(ir, op, CallIndirect(op).arguments(ir), op.operand(ir, 0).ty(ir)),
    }

    /// A function as a value.
    pub struct Constant = "func.constant" {
        results: { function: Any },
        attrs: { value: FlatSymbolRefAttr },
        traits: [Pure, Trait::Constant, Named("f")],
        format: "attr-dict $value `:` type($function)",
        verify_symbols: verify_constant,
    }

    /// Leaves a function with its results.
    pub struct Return = "func.return" {
        operands: { values: [Any] },
        traits: [Pure, ReturnLike, Parent(&["func.func"])],
        format: "attr-dict ($values^ `:` type($values))?",
        verify: verify_return,
    }
}

/// The type of the function that the attribute `name` of `op` refers to.
fn referenced_type(ir: &Ir, op: Op, name: &str, symbols: &Symbols) -> Result<Type> {
    let reference = op.attr(ir, name).expect("a verified op has its attributes");
    let function = symbols.resolve(ir, op, reference).and_then(|found| found.cast::<Func>(ir));
    let missing = || {
        op.error(
            ir,
            format!("'{}' does not reference a valid function", reference.as_symbol().map_or("", |it| it.as_str())),
        )
    };
    Ok(function.ok_or_else(missing)?.function_type(ir))
}

fn verify_call(ir: &Ir, op: Op, symbols: &Symbols) -> Result<()> {
    verify_signature(ir, op, op.operands(ir), referenced_type(ir, op, "callee", symbols)?)
}

fn verify_signature(ir: &Ir, op: Op, arguments: &[Value], callee: Type) -> Result<()> {
    let (inputs, outputs) = callee.signature().unwrap_or_default();
    for (what, values, types) in [("operand", arguments, inputs), ("result", op.results(ir), outputs)] {
        ensure!(ir, op, values.len() == types.len(), "incorrect number of {what}s for callee");
        for (index, (found, wanted)) in values.iter().map(|value| value.ty(ir)).zip(types).enumerate() {
            ensure!(
                ir,
                op,
                found == *wanted,
                "{what} type mismatch: expected {what} type '{wanted}', but provided '{found}' for {what} number {index}"
            );
        }
    }
    Ok(())
}

fn verify_constant(ir: &Ir, op: Op, symbols: &Symbols) -> Result<()> {
    ensure!(
        ir,
        op,
        referenced_type(ir, op, "value", symbols)? == op.result(ir, 0).ty(ir),
        "reference to function with mismatched type"
    );
    Ok(())
}

fn verify_return(ir: &Ir, op: Op) -> Result<()> {
    let function = Function(op.parent(ir).expect("the parent is verified"));
    let (name, outputs, count) = (function.name(ir), function.outputs(ir), op.operands(ir).len());
    ensure!(
        ir,
        op,
        count == outputs.len(),
        "has {count} operands, but enclosing function (@{name}) returns {}",
        outputs.len()
    );
    match op.operand_types(ir).zip(outputs).enumerate().find(|(_, (found, wanted))| found != *wanted) {
        Some((index, (found, wanted))) => Err(Diagnostic::error(
            op.loc(ir),
            format!(
                "type of return operand {index} ('{found}') doesn't match function result type ('{wanted}') in function @{name}"
            ),
        )),
        None => Ok(()),
    }
}

fn parse_indirect(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (callee, arguments) = (p.operand()?, p.operands_in("(", ")")?);
    p.attr_dict(state)?;
    p.expect(":")?;
    let (inputs, outputs) = p.function_type()?;
    state.operands.push(p.resolve(callee, Type::function(inputs, outputs))?);
    state.operands.extend(p.resolve_each(&arguments, inputs)?);
    state.results = outputs.into();
    Ok(())
}

fn print_indirect(p: &mut OpPrinter, op: Op) {
    let (ir, view) = (p.ir(), CallIndirect(op));
    p.text(" ");
    p.value(view.callee(ir));
    p.text("(");
    p.values(view.arguments(ir));
    p.text(")");
    p.attr_dict(op, &[]);
    p.text(" : ");
    p.ty(view.callee(ir).ty(ir));
}
