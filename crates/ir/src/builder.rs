//! Building and rewriting IR at an insertion point.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use crate::{Attr, Block, Dict, InsertPoint, Ir, Loc, Op, OpState, OpView, Region, Type, Value};

/// An [`Ir`] with a place and a location for new ops. It derefs to the `Ir`, so it serves as rewriter too.
pub struct Builder<'a> {
    ir: &'a mut Ir,
    /// Where the next op goes.
    pub at: InsertPoint,
    /// The location that new ops get.
    pub loc: Loc,
}

impl<'a> Builder<'a> {
    /// Builds at `at`.
    pub fn new(ir: &'a mut Ir, at: InsertPoint, loc: Loc) -> Self {
        Builder { ir, at, loc }
    }

    /// Builds just before `op`, with its location.
    pub fn before(ir: &'a mut Ir, op: Op) -> Self {
        let loc = op.loc(ir);
        Builder { ir, at: InsertPoint::Before(op), loc }
    }

    /// Builds just after `op`, with its location.
    pub fn after(ir: &'a mut Ir, op: Op) -> Self {
        let (at, loc) = (InsertPoint::after(ir, op), op.loc(ir));
        Builder { ir, at, loc }
    }

    /// A builder for another place, with the same location.
    pub fn moved(&mut self, at: InsertPoint) -> Builder<'_> {
        Builder { ir: self.ir, at, loc: self.loc }
    }

    /// A builder for the end of `block`, with the same location.
    pub fn inside(&mut self, block: Block) -> Builder<'_> {
        self.moved(InsertPoint::End(block))
    }

    /// Makes an op and puts it here.
    pub fn insert(&mut self, state: OpState) -> Op {
        let op = self.ir.create(state);
        self.ir.place(op, self.at);
        op
    }

    /// Erases `op`. If the builder stood before it, it stays in that spot.
    pub fn erase(&mut self, op: Op) {
        self.step_over(op);
        self.ir.erase(op);
    }

    /// Puts `values` in place of the results of `op`, and erases it.
    pub fn replace(&mut self, op: Op, values: &[Value]) {
        self.step_over(op);
        self.ir.replace(op, values);
    }

    fn step_over(&mut self, op: Op) {
        if self.at == InsertPoint::Before(op) {
            self.at = InsertPoint::after(self.ir, op);
        }
    }
}

impl Deref for Builder<'_> {
    type Target = Ir;

    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Ir {
        self.ir
    }
}

/// An op of type `V` that has its required parts and is not built yet. `V::draft(..)` makes one.
#[must_use]
pub struct Draft<V> {
    state: OpState,
    typed: bool,
    view: PhantomData<V>,
}

impl<V: OpView> Draft<V> {
    #[doc(hidden)]
    pub fn new(state: OpState) -> Self {
        Draft { state, typed: false, view: PhantomData }
    }

    /// Appends a result type. Needed where the declaration does not determine the results.
    pub fn returning(self, ty: Type) -> Self {
        self.returning_all([ty])
    }

    /// Appends result types.
    pub fn returning_all(mut self, types: impl IntoIterator<Item = Type>) -> Self {
        self.state.results.extend(types);
        self.typed = true;
        self
    }

    /// Sets an optional or discardable attribute, if `value` is there.
    pub fn attr(mut self, name: &str, value: impl Into<Option<Attr>>) -> Self {
        if let Some(value) = value.into() {
            self.state.set_attr(name, value);
        }
        self
    }

    /// Adds every entry of `attrs`.
    pub fn attrs(mut self, attrs: Dict) -> Self {
        self.state.add_attrs(attrs);
        self
    }

    /// Appends a region. Declared regions that are not given start empty.
    pub fn region(mut self, region: Region) -> Self {
        self.state.regions.push(region);
        self
    }

    /// Builds the op where `b` stands.
    pub fn build(self, b: &mut Builder) -> V {
        V::wrap(build(self.state, self.typed, b))
    }

    /// Builds the op and returns its first result.
    pub fn value(self, b: &mut Builder) -> Value {
        build(self.state, self.typed, b).result(b, 0)
    }
}

fn build(mut state: OpState, typed: bool, b: &mut Builder) -> Op {
    state.loc = b.loc;
    if !typed && crate::decl::infer_results(b, &mut state).is_none() {
        panic!("the result types of {} must be given with `returning`", state.kind.name());
    }
    b.insert(state)
}
