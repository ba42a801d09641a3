//! The ops, and the checks that they share.

mod choices;
mod loops;
mod parallel;

pub use choices::*;
pub use loops::*;
pub use parallel::*;
use tenbuf_ir::decl::*;

op! {
    /// Ends a region, and hands values to its op.
    pub struct Yield = "scf.yield" {
        operands: { values: [Any] },
        traits: [Pure, ReturnLike, Parent(&["scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while"])],
        format: "attr-dict ($values^ `:` type($values))?",
    }
}

tenbuf_ir::inventory::submit! { OldName::refused("scf.foreach_thread", "scf.forall") }
tenbuf_ir::inventory::submit! { OldName::refused("scf.foreach_thread.perform_concurrently", "scf.forall.in_parallel") }

/// The block of the region at `index`, which must have one.
fn required_block(ir: &Ir, op: Op, index: usize) -> Result<Block> {
    let missing = || op.error(ir, format!("region #{index} failed to verify constraint: region with 1 blocks"));
    op.region(ir, index).only_block(ir).ok_or_else(missing)
}

/// Checks that along every edge the operands have the types of the values that receive them.
fn verify_edges(ir: &Ir, op: Op) -> Result<()> {
    let edges = op.model::<dyn tenbuf_ir::interfaces::RegionFlow>(ir).expect("the op has region flow").edges(ir, op);
    for edge in edges {
        let (given, wanted) = (edge.operands.values(ir), &edge.inputs);
        let target = if edge.to.is_some() { "a region" } else { "its results" };
        let error = |problem| {
            op.error(ir, format!("along control flow edge from '{}' to {target}: {problem}", edge.from.name(ir)))
        };
        if given.len() != wanted.len() {
            return Err(error(format!(
                "source has {} operands, but target successor needs {}",
                given.len(),
                wanted.len()
            )));
        }
        let types = given.iter().zip(wanted).map(|(from, to)| (from.ty(ir), to.ty(ir)));
        if let Some((index, (from, to))) = types.enumerate().find(|(_, (from, to))| from != to) {
            return Err(error(format!("source type #{index} '{from}' should match input type #{index} '{to}'")));
        }
    }
    Ok(())
}

/// Reads a region whose terminator may be left out.
fn parse_body(p: &mut OpParser, state: &mut OpState, arguments: &[Argument]) -> Result<()> {
    let region = p.region(arguments)?;
    p.ensure_terminator(state.kind, region, state.loc);
    state.regions.push(region);
    Ok(())
}

fn arguments(names: &[Operand], types: &[Type]) -> impl Iterator<Item = Argument> {
    names.iter().zip(types).map(|(&name, &ty)| Argument::new(name, ty))
}

/// Writes ` -> (types)` for the results of `op`, or nothing.
fn print_results(p: &mut OpPrinter, op: Op) {
    if let results @ [_, ..] = op.results(p.ir()) {
        p.text(" -> (");
        p.types_of(results);
        p.text(")");
    }
}

/// Writes ` { .. }`, with the terminator only if `op` has results.
fn print_body(p: &mut OpPrinter, op: Op, index: usize) {
    p.text(" ");
    p.region(op.region(p.ir(), index), RegionStyle::BODY.terminators(!op.results(p.ir()).is_empty()));
}
