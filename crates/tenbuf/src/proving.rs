//! `--prove`: the output is checked against the input, and a fault is traced to its pass.

use tenbuf_ir::pass::{Observer, PassContext, Pipeline};
use tenbuf_ir::{Diagnostic, Ir, Op, Result};
use tenbuf_prove::{Finding, ProveOptions, Verdict, prove};

/// Proves `after`, which `pipeline` made of `before`. Gives a warning for each function of which it cannot tell, unless
/// it `is_strict`, which makes the first of those an error.
pub fn prove_output(before: &Ir, after: &Ir, pipeline: &Pipeline, is_strict: bool) -> Result<Vec<Diagnostic>> {
    let mut options = ProveOptions::default();
    let names = pipeline.to_string();
    options.allow_leaks = !["buffer-deallocation", "bufferization-pipeline"].iter().any(|name| names.contains(name));
    let findings = prove(before, after, &options).findings;
    if let Some(finding) = findings.iter().find(|it| it.verdict == Verdict::Wrong) {
        // The interpreter or the symbols may see the fault only at the end, and then the last pass has the blame.
        let mut watch = EachPass { before, last: "" };
        pipeline.apply_observed(&mut before.clone(), &mut PassContext::new(), &mut watch)?;
        return Err(fault(finding, watch.last));
    }
    let severity = if is_strict { Diagnostic::error } else { Diagnostic::warning };
    let open = findings.iter().filter(|it| it.verdict != Verdict::Proved);
    let mut warnings =
        open.map(|it| report(it, severity, format!("cannot tell whether the output for @{} is right", it.function)));
    if is_strict { warnings.next().map_or(Ok(Vec::new()), Err) } else { Ok(warnings.collect()) }
}

/// Stops at the first pass after which the module is wrong.
struct EachPass<'a> {
    before: &'a Ir,
    last: &'static str,
}

impl Observer for EachPass<'_> {
    fn after_pass(&mut self, pass: &'static str, ir: &Ir, _: &[Op]) -> Result<()> {
        self.last = pass;
        let mut options = ProveOptions::default();
        options.allow_leaks = true;
        let findings = prove(self.before, ir, &options).findings;
        findings.iter().find(|it| it.verdict == Verdict::Wrong).map_or(Ok(()), |finding| Err(fault(finding, pass)))
    }
}

fn fault(finding: &Finding, pass: &str) -> Diagnostic {
    let error = report(finding, Diagnostic::error, format!("the pass '{pass}' makes @{} wrong", finding.function));
    let error = finding.input.iter().fold(error, |error, line| error.help(format!("it shows with {line}")));
    error.help("check the bufferization models of your own ops; otherwise this is a bug in tenbuf")
}

/// `headline` and the causes of `finding`, as one diagnostic. Both modules have their locations in one source.
fn report(finding: &Finding, severity: fn(tenbuf_ir::Loc, String) -> Diagnostic, headline: String) -> Diagnostic {
    let Some(((_, first), others)) = finding.causes.split_first() else {
        return severity(tenbuf_ir::Loc::UNKNOWN, headline);
    };
    let mut diagnostic = severity(first.loc(), format!("{headline}: {}", first.message()));
    for (loc, message) in first.notes() {
        diagnostic = diagnostic.note(*loc, message.clone());
    }
    others.iter().fold(diagnostic, |diagnostic, (_, other)| diagnostic.note(other.loc(), other.message()))
}
