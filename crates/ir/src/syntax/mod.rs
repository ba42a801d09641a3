//! The text of ops, regions and whole modules, on top of the types and attributes of [`text`](crate::text).

mod bindings;
mod function;
mod names;
pub(crate) mod op_names;
mod parse_op;
mod parse_parts;
mod print_op;
mod print_parts;
mod scope;

pub use names::ValueNames;
pub use parse_op::{OpParser, ParseOptions};
pub use parse_parts::Argument;
pub use print_op::{OpPrinter, RegionStyle};
pub use scope::Operand;

/// The attribute that holds the `<{..}>` of an op that nobody declares. No text can spell this name.
pub(crate) const PROPERTIES: &str = "";

impl crate::Op {
    /// The attribute called `name`, or else the property of that name of an op that is not declared.
    pub fn property(self, ir: &crate::Ir, name: &str) -> Option<crate::Attr> {
        self.attr(ir, name).or_else(|| self.attr(ir, PROPERTIES)?.as_dict()?.get(name))
    }
}

impl crate::Ir {
    /// Sets what [`Op::property`](crate::Op::property) gives, in the place where `op` has it now.
    pub fn set_property(&mut self, op: crate::Op, name: &str, value: crate::Attr) {
        match op.attr(self, PROPERTIES).and_then(|it| it.as_dict()).filter(|it| it.get(name).is_some()) {
            Some(properties) => self.set_attr(op, PROPERTIES, crate::Attr::dict(properties.with(name, value))),
            None => self.set_attr(op, name, value),
        }
    }
}
