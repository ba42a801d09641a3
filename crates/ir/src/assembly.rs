//! Putting a module together from a form that has no text: bytecode, or the ops of a host compiler.
//!
//! Messages need something to point at, so each op and block argument gets a line in an *outline*, which stands in for
//! the text. It serves tenbuf's own readers, and is no part of the public interface.

use std::any::Any;
use std::sync::Arc;

use crate::limits::MAX_FILE_SIZE;
use crate::source::Outline;
use crate::{Attr, Block, Diagnostic, InsertPoint, Ir, Loc, Location, Op, OpState, Result, Source};

pub use crate::syntax::op_names::add_properties;

/// A module that is being put together.
pub struct Assembly {
    /// What there is so far. Its root is an empty module at first.
    pub ir: Ir,
    outline: Outline,
    /// The ops that have yet to be brought into their stored form, inner ones first.
    unfinished: Vec<Op>,
}

impl Assembly {
    /// `source` must be one [of bytecode](Source::from_bytecode).
    pub fn new(source: Arc<Source>) -> Self {
        let outline = Outline { text: String::new(), places: Vec::new() };
        Assembly { ir: Ir::with_source(source), outline, unfinished: Vec::new() }
    }

    /// Adds a line to the outline, for an op of this `name` or one of its arguments.
    pub fn locate(&mut self, name: &str, location: Attr) -> Result<Loc> {
        if self.outline.text.len() + name.len() >= MAX_FILE_SIZE {
            return Err(Diagnostic::error(Loc::UNKNOWN, "the names of the ops add up to more than the limit of 4 GiB"));
        }
        self.ir.locations.push(location);
        let loc = Loc { offset: self.outline.text.len() as u32, explicit: self.ir.locations.len() as u32 };
        self.outline.text.extend(name.split('\n'));
        self.outline.text.push('\n');
        self.outline.places.push(place_of(location));
        Ok(loc)
    }

    /// Makes an op from its generic form, at the end of `block`.
    pub fn append(&mut self, state: OpState, block: Block) -> Op {
        let has_stored_form = state.kind.def().finish.is_some();
        let op = self.ir.create(state);
        self.ir.place(op, InsertPoint::End(block));
        self.unfinished.extend(has_stored_form.then_some(op));
        op
    }

    /// The module, if the `outcome` of reading it is no error. An error points into the outline too.
    pub fn finish(self, outcome: Result<()>) -> Result<Ir> {
        let Assembly { mut ir, outline, unfinished } = self;
        ir.source().outline.get_or_init(|| outline);
        outcome?;
        for op in unfinished {
            ir.finish_op(op)?;
        }
        ir.unwrap_sole_module();
        Ok(ir)
    }
}

/// The first place in a file that `location` names.
fn place_of(mut location: Attr) -> Option<(&'static str, u32, u32)> {
    loop {
        location = match location.as_location()? {
            Location::File { file, start: (line, column), .. } => return Some((file.as_str()?, line, column)),
            Location::Name { child: inner, .. } | Location::CallSite { callee: inner, .. } => inner,
            Location::Fused { parts, .. } => *parts.first()?,
            Location::Unknown => return None,
        }
    }
}

/// Which call of [`Assembly::locate`] gave `loc`, counted from zero.
pub fn ordinal(loc: Loc) -> Option<u32> {
    loc.offset().and(loc.explicit.checked_sub(1))
}

/// The properties of `op` and its other attributes, as its generic form has them.
pub fn generic_attrs(ir: &Ir, op: Op) -> (Option<Attr>, Vec<(crate::Ident, Attr)>) {
    op.generic_attrs(ir)
}

/// Leaves `record` with the module and its clones, for the descriptions of its ops.
pub fn attach(ir: &mut Ir, record: Arc<dyn Any + Send + Sync>) {
    ir.attachment = Some(record);
}

/// What was [attached](attach), if it is a `T`.
pub fn attachment<T: Any>(ir: &Ir) -> Option<&T> {
    ir.attachment.as_ref()?.downcast_ref()
}
