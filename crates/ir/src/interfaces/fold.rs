//! How an op simplifies.

use crate::{Attr, Builder, Ir, Op, Type, Value};

/// What a result is known to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folded {
    /// A value that exists already, of the result's type.
    Value(Value),
    /// A constant of the result's type.
    Constant(Attr),
}

impl From<Value> for Folded {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<Attr> for Folded {
    fn from(attr: Attr) -> Self {
        Self::Constant(attr)
    }
}

/// Says what the one result of an op is, without changing anything. A plain function is a model.
pub trait Fold: Sync {
    /// What can replace `op`. It must cost O(1), or be linear in the op's own operands.
    fn fold(&self, ir: &Ir, op: Op) -> Option<Folded>;
}

crate::interface!(Fold, many);

impl<F: Fn(&Ir, Op) -> Option<Folded> + Sync> Fold for F {
    fn fold(&self, ir: &Ir, op: Op) -> Option<Folded> {
        self(ir, op)
    }
}

/// A canonicalization. A plain function is a model.
pub trait Pattern: Sync {
    /// Rewrites `op`, before which `b` stands, and says whether anything changed. It may be tried whenever
    /// a neighbour changes, so failing to match must be cheap.
    fn rewrite(&self, b: &mut Builder, op: Op) -> bool;
}

crate::interface!(Pattern, many);

impl<F: Fn(&mut Builder, Op) -> bool + Sync> Pattern for F {
    fn rewrite(&self, b: &mut Builder, op: Op) -> bool {
        self(b, op)
    }
}

/// How a dialect turns an attribute into a constant op. Submit it with `inventory::submit!`.
pub struct ConstantMaker {
    dialect: &'static str,
    make: fn(&mut Builder, Attr, Type) -> Option<Value>,
}

inventory::collect!(ConstantMaker);

impl ConstantMaker {
    /// `make` builds a constant of the given type, or declines.
    pub const fn new(dialect: &'static str, make: fn(&mut Builder, Attr, Type) -> Option<Value>) -> Self {
        ConstantMaker { dialect, make }
    }

    /// Builds `value` the way that `dialect` does or, failing that, the first other dialect by name.
    pub fn build(b: &mut Builder, dialect: &str, value: Attr, ty: Type) -> Option<Value> {
        let mut makers: smallvec::SmallVec<[&ConstantMaker; 8]> =
            inventory::iter::<ConstantMaker>.into_iter().collect();
        makers.sort_by_key(|maker| (maker.dialect != dialect, maker.dialect));
        makers.iter().find_map(|maker| (maker.make)(b, value, ty))
    }
}
