//! Ops that no crate declares, and that are described while the program runs.

use std::any::Any;
use std::fmt::Debug;

use hashbrown::HashMap;
use once_cell::sync::Lazy;
use smallvec::SmallVec;

use crate::bufferize::Bufferizable;
use crate::decl::{OpDef, Trait};
use crate::interfaces::{Allocator, Branch, Effect, RegionFlow, TaskRole};
use crate::{Ident, Ir, Op, OpKind, Result, Uses, Value};

/// Stands in for the declaration and the models of an op that has only the generic form.
///
/// Whatever its effects, such an op keeps no reference to a buffer once it has run, except in its results, unless it
/// has the trait [`HidesUses`](Trait::HidesUses) or [starts a task](TaskRole::Starts).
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

    /// The answer of [`Op::task_role`].
    fn task_role(&self, _ir: &Ir, _op: Op) -> Option<TaskRole> {
        None
    }

    /// Those of the op's traits that name no field.
    fn traits(&self) -> &'static [Trait] {
        &[]
    }

    /// Whether it is the op's [`Bufferizable`] model too. If not, the op has no buffer form.
    fn bufferizes(&self) -> bool {
        true
    }

    /// The op's [`RegionFlow`] model.
    fn region_flow(&self) -> Option<&dyn RegionFlow> {
        None
    }

    /// The op's [`Branch`] model.
    fn branch(&self) -> Option<&dyn Branch> {
        None
    }

    /// The op's [`Allocator`] model.
    fn allocator(&self) -> Option<&dyn Allocator> {
        None
    }
}

/// The models of a described op, each in the type that a look-up of models returns.
pub(crate) struct DescribedModels {
    bufferizable: Option<&'static dyn Bufferizable>,
    region_flow: Option<&'static dyn RegionFlow>,
    branch: Option<&'static dyn Branch>,
    allocator: Option<&'static dyn Allocator>,
}

impl DescribedModels {
    pub(crate) const NONE: Self =
        DescribedModels { bufferizable: None, region_flow: None, branch: None, allocator: None };

    pub(super) fn of<I: ?Sized + 'static>(&'static self) -> &'static [&'static I] {
        let all: [&'static dyn Any; 4] = [&self.bufferizable, &self.region_flow, &self.branch, &self.allocator];
        all.into_iter().find_map(|model| model.downcast_ref()).map_or(&[], Option::<&I>::as_slice)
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
    /// The `description` of the op called `name`, or of each in a list of names with white space between them.
    pub const fn new(name: &'static str, description: &'static dyn Description) -> Self {
        StockDescription { name, description }
    }

    fn kind(name: &str) -> Option<OpKind> {
        static KINDS: Lazy<HashMap<&str, OpKind>> = Lazy::new(|| {
            let all = inventory::iter::<StockDescription>.into_iter();
            let named = all.flat_map(|stock| stock.name.split_whitespace().map(move |name| (name, stock.description)));
            named.map(|(name, description)| (name, OpKind::described(name, description))).collect()
        });
        KINDS.get(name).copied()
    }
}

/// Whether a [`Catalog`] may describe ops of `dialect` that a crate declares, and then wins in the generic form. Op-model
/// files of version 1 may describe `async`, which a tool may or may not link.
pub fn yields_to_descriptions(dialect: &str) -> bool {
    dialect == "async"
}

impl Ir {
    /// The kind that an op called `name` has in this module, if it is declared or described.
    pub fn kind_named(&self, name: &str) -> Option<OpKind> {
        let declared = super::find(name);
        if declared.is_some_and(|kind| !yields_to_descriptions(kind.dialect())) {
            return declared;
        }
        let described = self.catalog.as_ref().and_then(|catalog| catalog.kind(name));
        described.or(declared).or_else(|| StockDescription::kind(name))
    }
}

impl OpKind {
    /// A new kind of op, which lasts as long as the process. It is not [registered](OpKind::is_registered).
    pub fn described(name: &str, description: &'static dyn Description) -> OpKind {
        let mut def = OpDef::new(Ident::new(name).as_str()).traits(description.traits());
        def.registered = false;
        def.description = Some(description);
        def.described_models = DescribedModels {
            bufferizable: description.bufferizes().then_some(description),
            region_flow: description.region_flow(),
            branch: description.branch(),
            allocator: description.allocator(),
        };
        def.verify = Some(|ir, op| op.kind(ir).description().map_or(Ok(()), |it| it.verify(ir, op)));
        OpKind::new(Box::leak(Box::new(def)))
    }

    /// What the kind was [described](OpKind::described) with.
    #[inline]
    pub fn description(self) -> Option<&'static dyn Description> {
        self.def().description
    }
}
