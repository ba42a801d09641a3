//! The ops: their fields, syntax and verifiers.

use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::{TaskOp, TaskRole};
use tenbuf_ir::inventory;

use crate::types::{group_type, is_handle, payload, token_type};

const HANDLE: TypeRule = TypeRule::Is(is_handle, "async value type or async token type");
const VALUE: TypeRule = TypeRule::Is(|ty| payload(ty).is_some(), "async value type");

op! {
    /// Starts a task, which runs its body once `dependencies` and `body_operands` are available.
    pub struct Execute = "async.execute" {
        operands: { dependencies: [Exactly(token_type)], body_operands: [HANDLE] },
        results: { token: Exactly(token_type), body_results: [VALUE] },
        regions: { body: One },
        traits: [ImplicitTerminator("async.yield"), AllocationScope],
        parse: parse_execute,
        print: print_execute,
        verify: verify_execute,
        names: name_results,
    }

    /// Ends a task, and gives its values.
    pub struct Yield = "async.yield" {
        operands: { values: [Any] },
        traits: [Pure, Terminator, Parent(&["async.execute"])],
        format: "($values^ `:` type($values))? attr-dict",
    }

    /// Waits for a token, or for a value, which it gives.
    pub struct Await = "async.await" {
        operands: { handle: HANDLE },
        results: { result: Optional(Any) },
        parse: parse_await,
        print: print_await,
        verify: verify_await,
    }

    /// An empty group that will hold `size` tokens or values.
    pub struct CreateGroup = "async.create_group" {
        operands: { size: Index },
        results: { group: Exactly(group_type) },
        format: "$size `:` type($group) attr-dict",
    }

    /// Adds a token or a value to a group, and gives its position there.
    pub struct AddToGroup = "async.add_to_group" {
        operands: { handle: HANDLE, group: Exactly(group_type) },
        results: { rank: Index },
        format: "$handle `,` $group `:` type($handle) attr-dict",
    }

    /// Waits for all that a group holds.
    pub struct AwaitAll = "async.await_all" {
        operands: { group: Exactly(group_type) },
        format: "$group attr-dict",
    }

    /// A token or a value that is not available yet.
    pub struct RuntimeCreate = "async.runtime.create" {
        results: { handle: HANDLE },
        format: "attr-dict `:` type($handle)",
    }

    /// Makes a token or a value available.
    pub struct RuntimeSetAvailable = "async.runtime.set_available" {
        operands: { handle: HANDLE },
        format: "$handle attr-dict `:` type($handle)",
    }
}

inventory::submit! { TaskOp::new(Execute::NAME, TaskRole::Starts) }
inventory::submit! { TaskOp::new(AddToGroup::NAME, TaskRole::Joins) }
inventory::submit! { TaskOp::new(Await::NAME, TaskRole::Awaits) }
inventory::submit! { TaskOp::new(AwaitAll::NAME, TaskRole::Awaits) }

fn name_results(ir: &Ir, op: Op, name: &mut dyn FnMut(Value, &str)) {
    for (&result, text) in op.results(ir).iter().zip(["token", "bodyResults"]) {
        name(result, text);
    }
}

/// `[%token] (%value as %x: !async.value<f32>) -> !async.value<f32> attributes {..} { .. }`, all but the body optional.
fn parse_execute(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let tokens = if p.at("[") { p.operands_in("[", "]")? } else { Default::default() };
    let tokens = p.resolve_each(&tokens, &vec![token_type(); tokens.len()])?;
    let unwrapped = |p: &mut OpParser| {
        let operand = p.operand()?;
        p.expect("as")?;
        let mut argument = p.typed_argument(false)?;
        let handle = p.resolve(operand, argument.ty)?;
        argument.ty = payload(argument.ty).ok_or_else(|| p.error("expected an `!async.value` before this"))?;
        Ok((handle, argument))
    };
    let pairs = if p.at("(") { p.delimited("(", ")", unwrapped)? } else { Vec::new() };
    let (handles, arguments): (Vec<Value>, Vec<Argument>) = pairs.into_iter().unzip();
    state.segments.extend([tokens.len(), handles.len()].map(|count| count as _));
    state.operands.extend(tokens.into_iter().chain(handles));
    state.results.push(token_type());
    state.results.extend(p.arrow_types()?);
    p.attr_dict_with_keyword(state)?;
    let body = p.region(&arguments)?;
    p.ensure_terminator(state.kind, body, state.loc);
    state.regions.push(body);
    Ok(())
}

fn print_execute(p: &mut OpPrinter, op: Op) {
    let (ir, execute) = (p.ir(), Execute(op));
    if !execute.dependencies(ir).is_empty() {
        p.text(" [");
        p.values(execute.dependencies(ir));
        p.text("]");
    }
    for (index, (&handle, &argument)) in
        execute.body_operands(ir).iter().zip(execute.body(ir).arguments(ir)).enumerate()
    {
        p.text(if index == 0 { " (" } else { ", " });
        p.value(handle);
        p.text(" as ");
        p.value(argument);
        p.text(": ");
        p.ty(handle.ty(ir));
    }
    if !execute.body_operands(ir).is_empty() {
        p.text(")");
    }
    p.arrow_types(execute.body_results(ir));
    p.attr_dict_with_keyword(op, &[]);
    p.text(" ");
    p.region(execute.body(ir), RegionStyle::BODY);
}

fn verify_execute(ir: &Ir, op: Op) -> Result<()> {
    let execute = Execute(op);
    ensure!(ir, op, execute.body(ir).entry(ir).is_some(), "needs a body");
    let hold = |handles: &[Value], values: &[Value]| {
        handles.iter().map(|handle| payload(handle.ty(ir))).eq(values.iter().map(|value| Some(value.ty(ir))))
    };
    let takes_payloads = hold(execute.body_operands(ir), execute.body(ir).arguments(ir));
    ensure!(
        ir,
        op,
        takes_payloads,
        "async body region argument types do not match the execute operation arguments types"
    );
    let yielded = op.entry(ir, 0).terminator(ir).operands(ir);
    ensure!(ir, op, hold(execute.body_results(ir), yielded), "must yield what its `!async.value` results hold");
    Ok(())
}

fn parse_await(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let handle = p.operand()?;
    p.expect(":")?;
    let ty = p.ty()?;
    state.operands.push(p.resolve(handle, ty)?);
    state.results.extend(payload(ty));
    p.attr_dict(state)
}

fn print_await(p: &mut OpPrinter, op: Op) {
    let handle = Await(op).handle(p.ir());
    p.text(" ");
    p.value(handle);
    p.text(" : ");
    p.types_of(&[handle]);
    p.attr_dict(op, &[]);
}

fn verify_await(ir: &Ir, op: Op) -> Result<()> {
    let held = payload(Await(op).handle(ir).ty(ir));
    ensure!(ir, op, op.result_types(ir).eq(held), "must give what its `!async.value` holds, and nothing for a token");
    Ok(())
}
