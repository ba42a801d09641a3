//! Ops that no crate declares, and that are described while the program runs.

use std::fmt::Debug;

use hashbrown::HashMap;
use once_cell::sync::Lazy;
use smallvec::SmallVec;

use crate::bufferize::Bufferizable;
use crate::decl::OpDef;
use crate::interfaces::Effect;
use crate::{Ident, Ir, Op, OpKind, Result, Uses, Value};

/// Stands in for the declaration and the models of an op that has only the generic form.
///
/// Whatever its effects, such an op keeps no reference to a buffer once it has run, except in its results.
pub trait Description: Bufferizable {
    /// Checks that `op` is as described. The other methods are asked only of ops that pass.
    fn verify(&self, ir: &Ir, op: Op) -> Result<()>;

    /// The answer of [`Op::effects`].
    fn effects(&self, _ir: &Ir, _op: Op) -> Option<SmallVec<[Effect; 4]>> {
        None
    }

    /// The answer of [`Op::destinations`].
    fn destinations(&self, _ir: &Ir, _op: Op) -> Uses {
        Uses::default()
    }

    /// The answer of [`Op::view_source`].
    fn view_source(&self, _ir: &Ir, _op: Op) -> Option<Value> {
        None
    }
}

/// What the parser asks about an op that no crate declares: see [`ParseOptions`](crate::ParseOptions).
pub trait Catalog: Debug + Send + Sync {
    /// The kind of the op called `name`, the same one each time; none if it is not described.
    fn kind(&self, name: &str) -> Option<OpKind>;
}

/// A description that a crate supplies, with `inventory::submit!`. The parser uses it where no [`Catalog`] has one.
pub struct StockDescription {
    name: &'static str,
    description: &'static dyn Description,
}

inventory::collect!(StockDescription);

impl StockDescription {
    /// The `description` of the op called `name`.
    pub const fn new(name: &'static str, description: &'static dyn Description) -> Self {
        StockDescription { name, description }
    }

    pub(crate) fn kind(name: &str) -> Option<OpKind> {
        static KINDS: Lazy<HashMap<&str, OpKind>> = Lazy::new(|| {
            let all = inventory::iter::<StockDescription>.into_iter();
            all.map(|stock| (stock.name, OpKind::described(stock.name, stock.description))).collect()
        });
        KINDS.get(name).copied()
    }
}

impl OpKind {
    /// A new kind of op, which lasts as long as the process. It is not [registered](OpKind::is_registered).
    pub fn described(name: &str, description: &'static dyn Description) -> OpKind {
        let mut def = OpDef::new(Ident::new(name).as_str());
        def.registered = false;
        def.description = Some(description);
        def.described_model = Some(description);
        def.verify = Some(|ir, op| op.kind(ir).description().map_or(Ok(()), |it| it.verify(ir, op)));
        OpKind::new(Box::leak(Box::new(def)))
    }

    /// What the kind was [described](OpKind::described) with.
    #[inline]
    pub fn description(self) -> Option<&'static dyn Description> {
        self.def().description
    }
}
