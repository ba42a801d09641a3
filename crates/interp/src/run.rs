//! Running one function.

use std::io::Write;

use tenbuf_ir::{Diagnostic, Ir, closest};

use crate::print::Sink;
use crate::program::Program;
use crate::{Data, Datum, Fault, FaultKind, Limits, Machine, Result, Stats, format_scalar};

/// How to [`run`] a module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// The function to run, which must take no arguments. By default, `main`.
    pub entry: String,
    /// Whether heap allocations may stay unfreed, as they do before deallocation.
    pub allow_leaks: bool,
    /// Whether the caller frees each buffer that is returned, so that no two may be one allocation.
    pub distinct_results: bool,
    /// Where to stop.
    pub limits: Limits,
}

impl Default for RunOptions {
    fn default() -> Self {
        RunOptions { entry: "main".into(), allow_leaks: false, distinct_results: false, limits: Limits::default() }
    }
}

/// How a [`run`] went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The fault that ended it, if any.
    pub outcome: Result,
    /// What it did with memory until then.
    pub stats: Stats,
}

/// Runs a function of a verified module. What it prints goes to `out`, and then a line for each of its results.
pub fn run(ir: &Ir, options: &RunOptions, out: &mut dyn Write) -> Summary {
    let program = Program::new(ir);
    let (ir, functions, entry) = (&program.ir, program.functions(), options.entry.trim_start_matches('@'));
    let refuse = |error| Summary { outcome: Err(Fault::new(FaultKind::Unsupported, error)), stats: Stats::default() };
    let Some(&(_, function)) = functions.iter().find(|(name, it)| name == entry && !it.is_external(ir)) else {
        let error = Diagnostic::error(ir.root().loc(ir), format!("there is no function @{entry} with a body to run"));
        return refuse(
            match closest(entry, functions.iter().map(|(name, _)| name.as_str())).filter(|&it| it != entry) {
                Some(near) => error.help(format!("did you mean @{near}?")),
                None => error,
            },
        );
    };
    if !function.inputs(ir).is_empty() {
        return refuse(function.0.error(ir, "takes arguments, so it cannot be the entry of a run"));
    }
    let mut m = Machine::new(&program, function, options.limits, Sink::Text(out));
    let outcome = m.call(function.0, Data::new()).and_then(|results| {
        for (result, ty) in results.iter().zip(function.outputs(ir)) {
            let contents = m.snapshot(result)?;
            let spell = |&scalar| Ok(format_scalar(m.defined(scalar, "a result")?, ty.element()));
            let numbers = contents.elements().iter().map(spell).collect::<Result<Vec<_>>>()?.join(", ");
            m.print_text(&if let Datum::Scalar(_) = result {
                format!("{numbers}\n")
            } else {
                format!("( {numbers} )\n")
            })?;
        }
        if options.distinct_results {
            m.check_distinct(function.0, &results)?;
        }
        m.leaks(&results).1.filter(|_| !options.allow_leaks).map_or(Ok(()), Err)
    });
    let outcome = outcome.or_else(|fault| if fault.kind == FaultKind::Exit { Ok(()) } else { Err(fault) });
    Summary { outcome, stats: m.stats }
}
