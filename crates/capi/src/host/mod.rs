//! tenbuf inside an MLIR compiler, its *host*: the Rust half of `integrations/mlir`.
//!
//! The host sends its ops without their weights, and the [`facts`] that the interfaces of its foreign ops give. A pass
//! runs as it does in `tenbuf-opt`, and the result goes back. One-Shot Bufferize decides for every op and makes every
//! copy, but leaves foreign ops on tensors, between `to_tensor` and `to_buffer`. The host's models then rewrite them.
//!
//! | Module | Job |
//! |---|---|
//! | [`abi`] | What crosses |
//! | [`link`], [`stand_ins`] | Calls of the host; types and attributes |
//! | [`decode`], [`encode`] | Ops |
//! | [`facts`], [`foreign`], [`bufferize`] | Foreign ops |
//! | [`passes`] | Which passes run, with which hooks |
//! | [`surroundings`] | A root that is no module |

mod abi;
mod bufferize;
mod decode;
mod encode;
mod facts;
mod foreign;
mod link;
mod passes;
mod stand_ins;
mod surroundings;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tenbuf::bufferization::explain;
use tenbuf::ir::bufferize::Bufferizable;
use tenbuf::ir::pass::{Observer, PassContext};
use tenbuf::ir::{Diagnostic, Dict, Ir, Loc, OpKind, Result, WeightScope, assembly};

use self::abi::{Host, Knowledge, Output, Proof, ReportFormat, Request, Span};
use self::facts::FactTable;
use self::link::Link;
use self::surroundings::Surroundings;

/// What a module that has come from a host carries with it.
struct Guest {
    facts: FactTable,
    /// The ops that the host's filter denies. The kind tells one from the ops that are made for it.
    denied: HashSet<(u32, OpKind)>,
    /// The location and the attributes of one op of each name that is a plain allocator. More are made like it.
    allocators: HashMap<&'static str, (Loc, Dict)>,
    link: SharedLink,
}

impl Guest {
    fn of(ir: &Ir) -> &Guest {
        assembly::attachment(ir).expect("the module has come from a host")
    }
}

#[derive(Clone)]
struct SharedLink(Arc<Mutex<Link>>);

impl SharedLink {
    fn lock(&self) -> MutexGuard<'_, Link> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn knowledge(name: &str) -> Knowledge {
    match Ir::new().kind_named(name) {
        None => Knowledge::Nothing,
        Some(kind) if !kind.is_registered() => Knowledge::Described,
        Some(kind) if kind.models::<dyn Bufferizable>().is_empty() => Knowledge::Declared,
        Some(_) => Knowledge::Modelled,
    }
}

/// # Safety
/// As for [`abi::tenbuf_host_run`].
unsafe fn run(request: &Request, host: &Host) -> bool {
    let _weights = WeightScope::open();
    // SAFETY: the caller vouches for the host. The link is dropped before this function returns.
    let link = SharedLink(Arc::new(Mutex::new(unsafe { Link::new(*host) })));
    let mut cx = PassContext::new();
    cx.allow_threads(request.allows_threads);
    // SAFETY: the caller vouches for the request.
    let outcome = crate::guarded(|| Ok(unsafe { transform(request, &link, &mut cx) }));
    let outcome = outcome.unwrap_or_else(|panic| Err(Diagnostic::error(Loc::UNKNOWN, panic.text)));

    let link = link.lock();
    cx.take_diagnostics().iter().for_each(|diagnostic| link.diagnose(diagnostic));
    let Ok((ops, report)) = outcome.inspect_err(|error| link.diagnose(error)) else { return false };
    let total = |name| cx.statistics().filter(|it| it.name == name).map(|it| it.value).sum();
    link.deliver(&Output {
        ops: Span::of(&ops),
        report: Span::of(report.as_bytes()),
        allocations: total("num-buffer-alloc"),
        in_place: total("num-tensor-in-place"),
        out_of_place: total("num-tensor-out-of-place"),
    });
    true
}

struct Unobserved;

impl Observer for Unobserved {}

/// The ops of the output, and the report.
///
/// # Safety
/// The spans of `request` are valid.
unsafe fn transform(request: &Request, link: &SharedLink, cx: &mut PassContext) -> Result<(Vec<u32>, String)> {
    // SAFETY: the caller vouches for them.
    let (pass, options, ops, facts, denied) = unsafe {
        (request.pass.read(), request.options.read(), request.ops.read(), request.facts.read(), request.denied.read())
    };
    let (pass, options) = (String::from_utf8_lossy(pass), String::from_utf8_lossy(options));
    let pipeline = passes::pipeline(&pass, &options, request, link);
    let pipeline = pipeline.map_err(|problem| Diagnostic::error(Loc::UNKNOWN, problem.to_string()))?;

    let has_report = request.explains || request.report != ReportFormat::Nothing;
    // The host has verified its ops, and knows more of them than our verifier does.
    let mut ir = decode::decode(ops, FactTable::new(facts), denied, link, has_report)?;
    let surroundings = Surroundings::declare(&mut ir);
    let input = (request.proof != Proof::Off).then(|| ir.clone());

    let mut text = String::new();
    if has_report {
        let report = explain(&mut ir, &pipeline, cx, &mut Unobserved)?;
        if request.explains {
            report.diagnostics().into_iter().for_each(|remark| cx.emit(remark));
        }
        match request.report {
            ReportFormat::Nothing => {}
            ReportFormat::Json => text = report.to_json(),
            ReportFormat::Html => text = report.to_html(),
        }
    } else {
        pipeline.apply(&mut ir, cx)?;
    }
    if let Some(input) = input {
        let warnings = tenbuf::prove_output(&input, &ir, &pipeline, request.proof == Proof::Strict)?;
        warnings.into_iter().for_each(|warning| cx.emit(warning));
    }

    let root = surroundings.map_or(Ok(ir.root()), |surroundings| surroundings.remove(&mut ir))?;
    Ok((encode::encode(&mut ir, root, &mut link.lock())?, text))
}
