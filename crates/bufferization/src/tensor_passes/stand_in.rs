//! A stand-in for the analysis, so that models can be asked before there is one. It tells them that nothing is copied,
//! and otherwise the worst.

use tenbuf_ir::bufferize::{Access, Aliases, Analysis, Bufferizable, BufferizeOptions, Summary};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Ir, Op, Region, Use, Value};

use super::usage::{Usage, is_empty};

pub(super) struct StandIn<'a> {
    pub ir: &'a Ir,
    pub usage: &'a Usage,
}

impl StandIn<'_> {
    /// The model to ask about `operand`. A call has none: without its callee's summary it may do anything, and to say
    /// so for each operand and result would be quadratic.
    fn model(&self, operand: Use) -> Option<&'static dyn Bufferizable> {
        let op = operand.owner(self.ir);
        op.model::<dyn Bufferizable>(self.ir).filter(|_| !op.has(self.ir, Trait::Call))
    }
}

impl Analysis for StandIn<'_> {
    fn ir(&self) -> &Ir {
        self.ir
    }

    fn options(&self) -> &BufferizeOptions {
        self.usage.options()
    }

    fn summary(&self, _: Op) -> Option<&Summary> {
        None
    }

    fn access(&self, operand: Use) -> Access {
        self.model(operand).map_or(Access::ReadWrite, |model| model.access(operand, self))
    }

    fn aliasing_values(&self, operand: Use) -> Aliases {
        self.model(operand).map_or_else(Aliases::none, |model| model.aliases(operand, self))
    }

    fn aliasing_operands(&self, value: Value) -> Vec<Use> {
        self.usage.source(self.ir, value).map(|(slot, _)| slot).into_iter().collect()
    }

    fn is_read(&self, _: Value) -> bool {
        true
    }

    fn is_written(&self, _: Value) -> bool {
        true
    }

    fn has_writes(&self, _: Region) -> bool {
        true
    }

    fn is_undefined(&self, value: Value) -> bool {
        is_empty(self.ir, value)
    }

    fn is_in_place(&self, _: Use) -> bool {
        true
    }

    fn are_equivalent(&self, a: Value, b: Value) -> bool {
        let keeps_sizes = |value: Value| !self.usage.is_reshaped(value) || value.ty(self.ir).has_static_shape();
        self.usage.origin(a) == self.usage.origin(b) && keeps_sizes(a) && keeps_sizes(b)
    }

    fn alias_class(&self, value: Value) -> Value {
        self.usage.origin(value)
    }

    fn is_confined(&self, _: Value, _: Region, _: Option<Value>) -> bool {
        false
    }

    fn is_read_only(&self, _: Value) -> bool {
        true
    }
}
