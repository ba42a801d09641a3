//! A proof that one module does what another does, for every valid input and at its real size.
//!
//! Both are run once on symbols. A tensor *is* a term, and a buffer *holds* one; terms are in a normal form, so that
//! copies, views, reuse and the order of ops leave no trace. The modules agree if what their callers can see has the
//! same terms. Along the way, the second must free each buffer once, and touch none after that.
//!
//! Where the terms lose track, the interpreter looks for an input that shows a difference. A function that has no
//! inputs has only one run, so that run decides it.
//!
//! **Invariant:** this crate shares no code with the bufferizer, and asks no bufferization model.

mod boundary;
mod difference;
mod machine;
mod memory;
mod ops;
mod program;
mod proof;
mod restructured;
mod search;
mod term;
mod witness;

use hashbrown::{HashMap, HashSet};
use tenbuf_interp::Side;
use tenbuf_ir::{Diagnostic, Ir};

use program::Program;
pub use proof::{Finding, Method, Proof, ProveOptions, Verdict};
use search::{Allowance, Failure, Search};

/// Proves that each public function of `after` does what that of `before` does. Both must be verified.
///
/// ```
/// use tenbuf_ir::Ir;
/// use tenbuf_prove::{ProveOptions, Verdict, prove};
///
/// fn assert_proved(before: &Ir, after: &Ir) {
///     let proof = prove(before, after, &ProveOptions::default());
///     assert_eq!(proof.verdict(), Verdict::Proved, "{proof}");
/// }
/// ```
pub fn prove(before: &Ir, after: &Ir, options: &ProveOptions) -> Proof {
    let (first, second) = (Program::new(before), Program::new(after));
    let counterparts: HashMap<_, _> = second.functions().into_iter().rev().collect();
    let mut allowance = Allowance::for_ops(before.ops_made() + after.ops_made());
    let other_data = different_data(&first, &second);
    let mut attempts = Vec::new();
    for (name, function) in first.functions().into_iter().filter(|(name, it)| options.wants(before, name, *it)) {
        let outcome = match (counterparts.get(&name).filter(|other| !other.is_external(after)), &other_data) {
            (None, _) => {
                Err(Failure::unknown(Side::Before, function.0.error(before, "has no counterpart in the second module")))
            }
            (_, Some(error)) => Err(Failure::unknown(Side::After, error.clone())),
            (Some(&other), None) => {
                Search { first: Some((&first, function)), second: (&second, other), options }.run(&mut allowance)
            }
        };
        attempts.push((name, outcome));
    }
    let has_state = !first.mutable_globals.is_empty();
    Proof::new(witness::settle(Some(before), after, has_state, attempts, options), [before, after])
}

/// Proves that each public function of `module` frees each buffer once, touches none after that, writes to no constant
/// and has no race. Indices and sizes that depend on its arguments are taken to be right.
pub fn check(module: &Ir, options: &ProveOptions) -> Proof {
    let (program, mut allowance) = (Program::new(module), Allowance::for_ops(module.ops_made()));
    let wanted = program.functions().into_iter().filter(|(name, it)| options.wants(module, name, *it));
    let attempt =
        |(name, function)| (name, Search { first: None, second: (&program, function), options }.run(&mut allowance));
    let attempts = wanted.map(attempt).collect();
    let has_state = !program.mutable_globals.is_empty();
    Proof::new(witness::settle(None, module, has_state, attempts, options), [module, module])
}

/// Terms know resources and mutable globals by name. This finds one whose data is not the same in both modules.
fn different_data(first: &Program, second: &Program) -> Option<Diagnostic> {
    let ir = &second.ir;
    let initials: HashMap<_, _> = first.mutable_globals.iter().map(|global| (global.name, global.initial)).collect();
    if let Some(global) =
        second.mutable_globals.iter().find(|it| initials.get(&it.name).is_some_and(|&old| old != it.initial))
    {
        return Some(global.op.error(ir, "starts with another value than in the first module"));
    }
    let mut seen = HashSet::new();
    ir.root().walk(ir).find_map(|op| {
        let resources = op.attrs(ir).entries().iter().filter_map(|(_, attr)| match *attr.kind() {
            tenbuf_ir::AttrKind::DenseResource { name, .. } => Some(name.as_str()),
            _ => None,
        });
        let mut new = resources.filter(|&name| seen.insert(name));
        let name = new.find(|name| first.ir.resources().blob(name) != ir.resources().blob(name))?;
        Some(op.error(ir, format_args!("uses the resource '{name}', which is not the first module's")))
    })
}
