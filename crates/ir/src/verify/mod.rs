//! Whether a module is valid.
//!
//! The checks run in rounds over the whole module, so that each may rely on those before it: the declared
//! structure, dominance, each op's own `verify`, and symbols.

mod dominance;
mod structure;

use rayon::prelude::*;

use crate::decl::Trait;
use crate::ident::same_name;
use crate::{Ident, Ir, Op, Result, Symbols};

/// Checks the discardable attributes that start with a dialect's name. Submit it with `inventory::submit!`.
pub struct DialectAttrVerifier {
    prefix: &'static str,
    verify: fn(&Ir, Op, AttrSite, Ident, crate::Attr) -> Result<()>,
}

inventory::collect!(DialectAttrVerifier);

/// Where on an op a discardable attribute sits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttrSite {
    /// On the op itself.
    Op,
    /// On this argument of a function.
    Argument(usize),
    /// On this result of a function.
    Result(usize),
}

impl DialectAttrVerifier {
    /// Has `verify` check each attribute whose name starts with `prefix`, such as `bufferization.`.
    pub const fn new(prefix: &'static str, verify: fn(&Ir, Op, AttrSite, Ident, crate::Attr) -> Result<()>) -> Self {
        DialectAttrVerifier { prefix, verify }
    }
}

/// How many ops one thread checks at a time.
const BATCH: usize = 1 << 12;

impl Ir {
    /// Checks the whole module, and returns the first fault.
    pub fn verify(&self) -> Result<()> {
        verify(self, false)
    }

    /// Like [`Ir::verify`], with the same result, but shares a large module out among threads.
    pub fn verify_in_parallel(&self) -> Result<()> {
        verify(self, true)
    }
}

fn verify(ir: &Ir, threads: bool) -> Result<()> {
    let _span = tracing::info_span!("verify").entered();
    let mut ops = Vec::with_capacity(ir.ops_made());
    ops.extend(ir.root().walk(ir));
    let threads = threads && ops.len() > 2 * BATCH;
    let round = |check: &(dyn Fn(&[Op]) -> Result<()> + Sync)| match threads {
        true => ops.par_chunks(BATCH).map(check).find_first(Result::is_err).unwrap_or(Ok(())),
        false => check(&ops),
    };
    round(&|ops| structure::verify(ir, ops))?;
    let tables = || Symbols::index(ir, ops.iter().copied().filter(|op| op.has(ir, Trait::SymbolTable)));
    let dominance = || dominance::verify(ir, &ops);
    let (dominance, (symbols, distinct)) =
        if threads { rayon::join(dominance, tables) } else { (dominance(), tables()) };
    dominance?;
    let mut verifiers: Vec<&DialectAttrVerifier> = inventory::iter::<DialectAttrVerifier>.into_iter().collect();
    verifiers.sort_by_key(|verifier| verifier.prefix);
    round(&|ops| {
        ops.iter().try_for_each(|&op| {
            op.kind(ir).def().verify.map_or(Ok(()), |verify| verify(ir, op))?;
            verify_dialect_attrs(ir, op, &verifiers)
        })
    })?;
    distinct?;
    round(&|ops| {
        ops.iter()
            .try_for_each(|&op| op.kind(ir).def().verify_symbols.map_or(Ok(()), |verify| verify(ir, op, &symbols)))
    })
}

fn verify_dialect_attrs(ir: &Ir, op: Op, verifiers: &[&DialectAttrVerifier]) -> Result<()> {
    let check = |site, attrs: crate::Dict| {
        for &(name, value) in attrs.entries() {
            let has_prefix = |prefix: &str| name.as_str().get(..prefix.len()).is_some_and(|it| same_name(it, prefix));
            for verifier in verifiers.iter().filter(|verifier| has_prefix(verifier.prefix)) {
                (verifier.verify)(ir, op, site, name, value)?;
            }
        }
        Ok(())
    };
    if let Some(function) = crate::interfaces::Function::of(ir, op) {
        (0..function.inputs(ir).len())
            .try_for_each(|i| check(AttrSite::Argument(i), function.argument_attrs(ir, i)))?;
        (0..function.outputs(ir).len()).try_for_each(|i| check(AttrSite::Result(i), function.result_attrs(ir, i)))?;
    }
    if op.attrs(ir) == op.kind(ir).info().defaults { Ok(()) } else { check(AttrSite::Op, op.attrs(ir)) }
}
