//! The verdicts, once the interpreter has had its say on the functions that symbols did not prove.

use hashbrown::HashMap;
use tenbuf_interp::{self as interp, CompareOptions, FaultKind, Limits, RunOptions, Side};
use tenbuf_ir::{Diagnostic, Ir};

use crate::search::{Evidence, Failure};
use crate::{Finding, Method, ProveOptions, Verdict};

/// What the interpreter saw of one function.
enum Witness {
    /// A fault or a difference, and the arguments that show it.
    Against(Option<(Side, Diagnostic)>, Vec<String>),
    /// Nothing wrong, on some inputs or on the only one.
    For { is_only_run: bool },
}

/// A few seconds' work. A model of real size is past that at once.
fn limits() -> Limits {
    let mut limits = Limits::default();
    (limits.steps, limits.memory) = (50_000_000, 256 << 20);
    limits
}

fn compare(before: &Ir, after: &Ir, open: &[&str], options: &ProveOptions) -> HashMap<String, Witness> {
    let mut wanted = CompareOptions::default();
    wanted.entry = if let [only] = open { Some((*only).into()) } else { options.entry.clone() };
    (wanted.allow_leaks, wanted.distinct_results, wanted.limits) =
        (options.allow_leaks, options.distinct_results, limits());
    let witness = |finding: interp::Finding| match finding.verdict {
        interp::Verdict::Differ => Some((finding.function, Witness::Against(finding.cause, finding.input))),
        interp::Verdict::Agree => Some((finding.function, Witness::For { is_only_run: finding.is_only_run })),
        interp::Verdict::Unknown => None,
    };
    interp::compare(before, after, &wanted).findings.into_iter().filter_map(witness).collect()
}

/// Runs `@main`, or the entry that the options name. The interpreter refuses one that has arguments.
fn run(module: &Ir, options: &ProveOptions) -> HashMap<String, Witness> {
    let mut wanted = RunOptions::default();
    wanted.entry = options.entry.as_deref().unwrap_or("main").trim_start_matches('@').into();
    (wanted.allow_leaks, wanted.distinct_results, wanted.limits) =
        (options.allow_leaks, options.distinct_results, limits());
    let witness = match interp::run(module, &wanted, &mut std::io::sink()).outcome {
        Ok(()) => Witness::For { is_only_run: true },
        Err(fault) if matches!(fault.kind, FaultKind::Unsupported | FaultKind::Limit) => return HashMap::new(),
        Err(fault) => Witness::Against(Some((Side::After, fault.diagnostic)), Vec::new()),
    };
    HashMap::from_iter([(wanted.entry, witness)])
}

/// `has_state` says whether there are mutable globals, which are inputs of every function.
pub(crate) fn settle(
    before: Option<&Ir>,
    after: &Ir,
    has_state: bool,
    attempts: Vec<(String, Result<(), Failure>)>,
    options: &ProveOptions,
) -> Vec<Finding> {
    let is_open = |outcome: &Result<(), Failure>| outcome.as_ref().is_err_and(|it| it.evidence != Evidence::Fault);
    let open: Vec<&str> =
        attempts.iter().filter(|(_, outcome)| is_open(outcome)).map(|(name, _)| name.as_str()).collect();
    let mut witnesses = match before {
        _ if open.is_empty() || options.symbols_only => HashMap::new(),
        Some(before) => compare(before, after, &open, options),
        None => run(after, options),
    };
    // A program that overwrites the buffer behind a tensor has broken its own promise, and the read is no fault.
    let lends = before.is_some_and(|ir| ir.root().walk(ir).any(|op| op.name(ir) == "bufferization.to_tensor"));

    // Tasks may run in many orders, and the interpreter tries one.
    let has_tasks = after.root().walk(after).any(|op| op.task_role(after).is_some());

    let settle_one = |(function, outcome): (String, Result<(), Failure>)| {
        let mut finding = Finding {
            function,
            verdict: Verdict::Proved,
            method: Method::Symbols,
            causes: Vec::new(),
            input: Vec::new(),
        };
        let Err(Failure { evidence, side, diagnostic, origin }) = outcome else { return finding };
        finding.causes = [(side, diagnostic)].into_iter().chain(origin.map(|it| (Side::Before, it))).collect();
        match (evidence, witnesses.remove(&finding.function)) {
            (Evidence::Fault, _) => finding.verdict = Verdict::Wrong,
            (Evidence::StaleRead, Some(Witness::Against(_, input))) => {
                (finding.verdict, finding.input) = (Verdict::Wrong, input)
            }
            (Evidence::StaleRead, None) if !lends => finding.verdict = Verdict::Wrong,
            (_, Some(Witness::Against(cause, input))) => {
                (finding.verdict, finding.method) = (Verdict::Wrong, Method::Run);
                (finding.causes, finding.input) = (cause.into_iter().collect(), input);
            }
            (_, Some(Witness::For { is_only_run: true })) if !has_state && !has_tasks => {
                (finding.method, finding.causes) = (Method::Run, Vec::new())
            }
            _ => finding.verdict = Verdict::Unknown,
        }
        finding
    };
    attempts.into_iter().map(settle_one).collect()
}
