//! SSA and block names while parsing, forward references included.

use hashbrown::HashMap;

use super::bindings::{Binding, Bindings};
use crate::{Block, Diagnostic, Ir, Loc, Result, Type, Value};

/// A use of a value, such as `%x#1`, whose type may not have been read yet.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// Where the `%` is.
    pub(super) offset: u32,
    pub(super) length: u32,
    pub(super) number: u32,
}

impl Operand {
    /// Where it is written.
    pub fn loc(self) -> Loc {
        Loc::at(self.offset as _)
    }

    #[inline]
    pub(super) fn bytes(self, text: &str) -> &[u8] {
        &text.as_bytes()[self.offset as usize + 1..][..self.length as usize]
    }

    fn name(self, text: &str) -> &str {
        &text[self.offset as usize + 1..][..self.length as usize]
    }
}

#[derive(Default)]
struct Frame<'a> {
    /// How many value names were visible when the region began.
    visible: usize,
    /// For a block that is not defined yet, where it was first named.
    blocks: HashMap<&'a str, (Block, Option<Loc>)>,
}

pub(super) struct Scopes<'a> {
    text: &'a str,
    values: Bindings<'a>,
    forward: HashMap<(&'a str, u32), (Value, Operand)>,
    /// What each forward reference turned out to be, for ops that were half read at the time.
    pub(super) resolved: HashMap<Value, Value>,
    frames: Vec<Frame<'a>>,
}

impl<'a> Scopes<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Scopes {
            text,
            values: Bindings::new(text),
            forward: HashMap::new(),
            resolved: HashMap::new(),
            frames: Vec::new(),
        }
    }

    pub(super) fn depth(&self) -> usize {
        self.frames.len()
    }

    pub(super) fn enter(&mut self) {
        self.frames.push(Frame { visible: self.values.len(), blocks: HashMap::new() });
    }

    pub(super) fn leave(&mut self) -> Result<()> {
        let frame = self.frames.pop().expect("a region is open");
        self.values.truncate(frame.visible);
        match frame.blocks.values().filter_map(|&(_, missing)| missing).min_by_key(|loc| loc.offset()) {
            Some(loc) => Err(Diagnostic::error(loc, "reference to an undefined block")),
            None => Ok(()),
        }
    }

    /// Fails if some value was used and never defined.
    pub(super) fn finish(&self) -> Result<()> {
        match self.forward.values().map(|&(_, operand)| operand).min_by_key(|operand| operand.offset) {
            Some(operand) => Err(Diagnostic::error(operand.loc(), "use of undeclared SSA value name")),
            None => Ok(()),
        }
    }

    pub(super) fn define(&mut self, ir: &mut Ir, name: Operand, first: Value, count: u32) -> Result<()> {
        let binding = Binding { first, count };
        let (earlier, loc, name) = (self.values.push(name, binding), name.loc(), name.name(self.text));
        if let Some(earlier) = earlier {
            let error = Diagnostic::error(loc, format!("redefinition of SSA value '%{name}'"));
            return Err(error.note(earlier.first.loc(ir), "previously defined here"));
        }
        for number in 0..if self.forward.is_empty() { 0 } else { count } {
            let Some((placeholder, used)) = self.forward.remove(&(name, number)) else { continue };
            let value = binding.get(ir, number);
            let (defined, expected) = (value.ty(ir), placeholder.ty(ir));
            if defined != expected {
                let error =
                    Diagnostic::error(loc, format!("definition of SSA value '%{name}#{number}' has type '{defined}'"));
                return Err(error.note(used.loc(), format!("previously used here with type '{expected}'")));
            }
            ir.replace_uses(placeholder, value);
            self.resolved.insert(placeholder, value);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn resolve(&mut self, ir: &mut Ir, operand: Operand, ty: Type) -> Result<Value> {
        let name = || operand.name(self.text);
        let value = match self.values.get(operand) {
            Some(binding) if operand.number < binding.count => binding.get(ir, operand.number),
            Some(_) => return Err(Diagnostic::error(operand.loc(), "reference to invalid result number")),
            None => {
                let placeholder = || (ir.placeholder(ty), operand);
                self.forward.entry((name(), operand.number)).or_insert_with(placeholder).0
            }
        };
        if value.ty(ir) != ty {
            let message = format!(
                "use of value '%{}' expects different type than prior uses: '{ty}' vs '{}'",
                name(),
                value.ty(ir)
            );
            return Err(Diagnostic::error(operand.loc(), message).note(value.loc(ir), "prior use here"));
        }
        Ok(value)
    }

    /// The block called `name` in the innermost region.
    pub(super) fn block(&mut self, ir: &mut Ir, name: &'a str, loc: Loc) -> Block {
        let frame = self.frames.last_mut().expect("a region is open");
        frame.blocks.entry(name).or_insert_with(|| (ir.new_block(), Some(loc))).0
    }

    pub(super) fn define_block(&mut self, ir: &mut Ir, name: &'a str, loc: Loc) -> Result<Block> {
        let frame = self.frames.last_mut().expect("a region is open");
        let (block, missing) = frame.blocks.entry(name).or_insert_with(|| (ir.new_block(), Some(loc)));
        missing.take().map(|_| *block).ok_or_else(|| Diagnostic::error(loc, format!("redefinition of block '^{name}'")))
    }
}

impl Binding {
    fn get(self, ir: &Ir, number: u32) -> Value {
        if number == 0 {
            self.first
        } else {
            self.first.owner(ir).result(ir, self.first.position(ir) + number as usize)
        }
    }
}
