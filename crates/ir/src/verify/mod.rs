//! Whether a module is valid.
//!
//! The checks run in rounds over the whole module, so that each may rely on those before it: the declared
//! structure, dominance, each op's own `verify`, and symbols.

mod dominance;
mod structure;

use crate::decl::Trait;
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

impl Ir {
    /// Checks the whole module, and returns the first fault.
    pub fn verify(&self) -> Result<()> {
        let _span = tracing::info_span!("verify").entered();
        let ops: Vec<Op> = self.root().walk(self).collect();
        ops.iter().try_for_each(|&op| structure::verify(self, op))?;
        dominance::verify(self, &ops)?;
        let mut verifiers: Vec<&DialectAttrVerifier> = inventory::iter::<DialectAttrVerifier>.into_iter().collect();
        verifiers.sort_by_key(|verifier| verifier.prefix);
        for &op in &ops {
            op.kind(self).def().verify.map_or(Ok(()), |verify| verify(self, op))?;
            verify_dialect_attrs(self, op, &verifiers)?;
        }
        let (symbols, verdict) =
            Symbols::index(self, ops.iter().copied().filter(|op| op.has(self, Trait::SymbolTable)));
        verdict?;
        ops.iter()
            .try_for_each(|&op| op.kind(self).def().verify_symbols.map_or(Ok(()), |verify| verify(self, op, &symbols)))
    }
}

fn verify_dialect_attrs(ir: &Ir, op: Op, verifiers: &[&DialectAttrVerifier]) -> Result<()> {
    let check = |site, attrs: crate::Dict| {
        for &(name, value) in attrs.entries() {
            for verifier in verifiers.iter().filter(|verifier| name.as_str().starts_with(verifier.prefix)) {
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
    check(AttrSite::Op, op.attrs(ir))
}
