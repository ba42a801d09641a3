//! External models: any crate can attach its implementation of any interface to any op.

use std::any::Any;

use once_cell::sync::OnceCell;
use smallvec::SmallVec;

use crate::{Ir, Op, OpKind};

/// A `dyn Trait` whose implementations are attached to ops. Declare one with [`interface!`](crate::interface).
pub trait Interface: Sync + 'static {
    /// Whether an op may have more than one model of it.
    const MANY: bool;
    #[doc(hidden)]
    fn table() -> &'static ModelTable<Self>;
}

/// One model and the ops that it is for. [`register_model!`](crate::register_model) submits it.
#[doc(hidden)]
pub struct Model {
    pub ops: &'static [&'static str],
    /// A `&'static dyn Trait`.
    pub model: &'static (dyn Any + Sync),
    /// Where it was registered, which orders the models of one op.
    pub origin: (&'static str, u32),
}

inventory::collect!(Model);

/// The models of one interface, by op kind.
#[doc(hidden)]
pub struct ModelTable<I: ?Sized + 'static>(OnceCell<Vec<SmallVec<[&'static I; 1]>>>);

impl<I: Interface + ?Sized> ModelTable<I> {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        ModelTable(OnceCell::new())
    }

    fn resolve() -> Vec<SmallVec<[&'static I; 1]>> {
        let typed = |entry: &'static Model| Some((entry, *(entry.model as &dyn Any).downcast_ref::<&'static I>()?));
        let mut models: Vec<_> = inventory::iter::<Model>.into_iter().filter_map(typed).collect();
        models.sort_by_key(|(entry, _)| entry.origin);
        let mut table = vec![SmallVec::new(); super::ops().len()];
        for (entry, model) in models {
            for (name, index) in entry.ops.iter().filter_map(|name| Some((name, super::index_of(name)?))) {
                assert!(I::MANY || table[index].is_empty(), "{name} has two models of {}", std::any::type_name::<I>());
                table[index].push(model);
            }
        }
        table
    }
}

impl OpKind {
    /// Every model of `I` for this kind of op.
    #[inline]
    pub fn models<I: Interface + ?Sized>(self) -> &'static [&'static I] {
        match self.info().index {
            Some(index) => &I::table().0.get_or_init(ModelTable::resolve)[index],
            None => self.def().described_models.of(),
        }
    }
}

impl Op {
    /// The op's model of `I`: `op.model::<dyn Bufferizable>(ir)`.
    #[inline]
    pub fn model<I: Interface + ?Sized>(self, ir: &Ir) -> Option<&'static I> {
        self.kind(ir).models().first().copied()
    }
}

/// Makes a `Sync` trait an op interface. With `many`, an op may have several models of it.
#[macro_export]
macro_rules! interface {
    ($name:path) => {
        $crate::interface!(@ $name, false);
    };
    ($name:path, many) => {
        $crate::interface!(@ $name, true);
    };
    (@ $name:path, $many:literal) => {
        impl $crate::registry::Interface for dyn $name {
            const MANY: bool = $many;

            #[inline]
            fn table() -> &'static $crate::registry::ModelTable<Self> {
                static TABLE: $crate::registry::ModelTable<dyn $name> = $crate::registry::ModelTable::new();
                &TABLE
            }
        }
    };
}

/// Attaches a model to ops: `register_model!(Bufferizable: InsertModel => Insert, InsertSlice)`.
///
/// `=> names NAMES` takes a `&[&str]` instead, and skips ops whose dialect is not linked.
#[macro_export]
macro_rules! register_model {
    ($interface:path: $model:expr => names $names:expr) => {
        const _: () = {
            static MODEL: &dyn $interface = &$model;
            $crate::inventory::submit! {
                $crate::registry::Model { ops: $names, model: &MODEL, origin: (module_path!(), line!()) }
            }
        };
    };
    ($interface:path: $model:expr => $($view:ty),+ $(,)?) => {
        $crate::register_model!($interface: $model => names &[$(<$view as $crate::OpView>::NAME),+]);
    };
}
