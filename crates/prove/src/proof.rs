//! The options of a proof, and its outcome.

use std::fmt;
use std::sync::Arc;

use tenbuf_interp::Side;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Diagnostic, Ir, Source};

/// How to [`prove`](crate::prove) or [`check`](crate::check).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProveOptions {
    /// The one function to prove, which may be private. By default, every public one.
    pub entry: Option<String>,
    /// Whether the second module may leak, as it does before deallocation.
    pub allow_leaks: bool,
    /// Whether the caller frees each buffer that the second module returns, so that no two may be one allocation.
    pub distinct_results: bool,
    /// Whether to do without the interpreter, which otherwise takes over where the symbols lose track.
    pub symbols_only: bool,
}

impl ProveOptions {
    pub(crate) fn wants(&self, ir: &Ir, name: &str, function: Function) -> bool {
        let is_wanted = self.entry.as_ref().map_or(function.is_public(ir), |it| it.trim_start_matches('@') == name);
        is_wanted && !function.is_external(ir)
    }
}

/// What a proof found out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// It holds for every valid input.
    Proved,
    /// It fails for some valid input.
    Wrong,
    /// The proof lost track.
    Unknown,
}

/// How a verdict was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// By running on symbols.
    Symbols,
    /// By the interpreter: an input that shows a difference, or the one run of a function without inputs.
    Run,
}

/// The outcome for one function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The function's name.
    pub function: String,
    /// What was found out.
    pub verdict: Verdict,
    /// How.
    pub method: Method,
    /// Unless it is proved, the fault or the obstacle. Each part comes with the module that its locations point into.
    pub causes: Vec<(Side, Diagnostic)>,
    /// The arguments that show the fault, one a line, if the interpreter found some.
    pub input: Vec<String>,
}

/// The outcome of a proof. It displays as a report with source lines.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proof {
    /// One for each function, in the order of the text.
    pub findings: Vec<Finding>,
    sources: [Arc<Source>; 2],
}

impl Proof {
    pub(crate) fn new(findings: Vec<Finding>, modules: [&Ir; 2]) -> Self {
        Proof { findings, sources: modules.map(|ir| ir.source().clone()) }
    }

    /// The worst verdict of any function; [`Verdict::Unknown`] if there was none to prove.
    pub fn verdict(&self) -> Verdict {
        let any = |verdict| self.findings.iter().any(|finding| finding.verdict == verdict);
        [Verdict::Wrong, Verdict::Unknown, Verdict::Proved].into_iter().find(|&it| any(it)).unwrap_or(Verdict::Unknown)
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.findings.is_empty() {
            return writeln!(f, "cannot tell: {} has no such function with a body to prove", self.sources[0].name());
        }
        for Finding { function, verdict, method, causes, input } in &self.findings {
            let words = match (verdict, method) {
                (Verdict::Proved, Method::Symbols) => "proved",
                (Verdict::Proved, Method::Run) => "proved, by its only run",
                (Verdict::Wrong, _) => "wrong",
                (Verdict::Unknown, _) => "cannot tell",
            };
            writeln!(f, "@{function}: {words}")?;
            input.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
            causes.iter().try_for_each(|(side, cause)| f.write_str(&cause.render(&self.sources[*side as usize])))?;
        }
        Ok(())
    }
}
