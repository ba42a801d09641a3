//! The ops and models that the linked crates submitted to `inventory`, resolved once into tables.
//!
//! **Invariant:** every table is sorted by name, because `inventory`'s order differs between builds.
//!
//! **Cost:** start-up only indexes the names. A declaration is digested when its op is first met.

mod described;
mod kind;
mod models;

use std::sync::Mutex;

pub(crate) use described::DescribedModels;
pub use described::{Catalog, Description, StockDescription, yields_to_descriptions};
use hashbrown::HashMap;
pub(crate) use kind::{Grouping, OpInfo};
pub use kind::{OpKind, OpView};
pub use models::{Interface, Model, ModelTable};
use once_cell::sync::Lazy;

use crate::decl::{OldName, OpDef};

struct Registry {
    sorted: Vec<OpKind>,
    by_name: HashMap<&'static str, usize>,
}

static REGISTRY: Lazy<Registry> = Lazy::new(|| {
    let mut sorted: Vec<OpKind> = inventory::iter::<OpKind>.into_iter().copied().collect();
    sorted.sort_unstable_by_key(|kind| kind.name());
    for pair in sorted.windows(2) {
        assert_ne!(pair[0].name(), pair[1].name(), "two crates declare this op");
    }
    let by_name = sorted.iter().enumerate().map(|(index, kind)| (kind.name(), index)).collect();
    Registry { sorted, by_name }
});

/// Every declared op, sorted by name.
pub fn ops() -> &'static [OpKind] {
    &REGISTRY.sorted
}

/// The declared op called `name`.
pub fn find(name: &str) -> Option<OpKind> {
    index_of(name).map(|index| ops()[index])
}

fn index_of(name: &str) -> Option<usize> {
    REGISTRY.by_name.get(name).copied()
}

/// The dialects that declare at least one op, sorted.
pub fn dialects() -> Vec<&'static str> {
    let mut names: Vec<_> = ops().iter().map(|kind| kind.dialect()).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// The kind for an op that nobody declares. It has the generic form only, and may do anything.
pub fn unregistered(name: &str) -> OpKind {
    static KINDS: Lazy<Mutex<HashMap<&'static str, OpKind>>> = Lazy::new(Mutex::default);
    let mut kinds = KINDS.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    if let Some(&kind) = kinds.get(name) {
        return kind;
    }
    let mut def = OpDef::new(crate::Ident::new(name).as_str());
    def.registered = false;
    let kind = OpKind::new(Box::leak(Box::new(def)));
    kinds.insert(kind.name(), kind);
    kind
}

pub(crate) fn old_name(name: &str) -> Option<&'static OldName> {
    inventory::iter::<OldName>.into_iter().find(|entry| entry.old == name)
}

/// Digests every declaration, and panics at the first mistake in one. A dialect's tests should call it.
pub fn check_declarations() {
    for kind in ops() {
        kind.format();
        let def = kind.def();
        assert!(def.format.is_some() || def.parse.is_some() == def.print.is_some(), "{} has half a syntax", def.name);
    }
}

/// Whether some linked crate declares an op of this dialect.
pub fn has_dialect(dialect: &str) -> bool {
    let prefix = format!("{dialect}.");
    ops().get(ops().partition_point(|kind| kind.name() < prefix.as_str())).is_some_and(|kind| kind.dialect() == dialect)
}
