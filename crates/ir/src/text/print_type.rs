//! Writing types.

use super::Printer;
use crate::{Attr, DYNAMIC, Signedness, Type, TypeKind, with_stack};

/// A tuple with more members than this gets an alias.
const LARGE_TUPLE: usize = 16;

impl Printer {
    /// Writes a type.
    #[inline]
    pub fn ty(&mut self, ty: Type) {
        match self.type_texts.get(&ty) {
            // Inside an alias's definition, the aliases that the type uses must be counted.
            Some(text) if !self.is_aside() => self.out.push_str(text),
            _ if self.is_aside() => with_stack(|| self.spell_type(ty)),
            _ => {
                self.declare_type(ty);
                self.ty(ty);
            }
        }
    }

    /// Names the aliases that `ty` uses, without writing it.
    pub fn declare_type(&mut self, ty: Type) {
        if !self.type_texts.contains_key(&ty) {
            let text = self.aside(|p| p.spell_type(ty));
            self.type_texts.insert(ty, text.into());
        }
    }

    /// Writes types, with commas between.
    pub fn types(&mut self, types: impl IntoIterator<Item = Type>) {
        self.each(types, Self::ty);
    }

    /// Writes one type, or any other number of them in parentheses.
    pub fn result_types(&mut self, types: &[Type]) {
        match types {
            [only] if only.signature().is_none() => self.ty(*only),
            _ => self.enclosed_types("(", types, ")"),
        }
    }

    /// Writes `(inputs) -> results`.
    pub fn function_type(&mut self, inputs: &[Type], results: &[Type]) {
        self.enclosed_types("(", inputs, ") -> ");
        self.result_types(results);
    }

    fn enclosed_types(&mut self, open: &str, types: &[Type], close: &str) {
        self.text(open);
        self.types(types.iter().copied());
        self.text(close);
    }

    /// Writes a number, or `?`.
    pub fn dimension(&mut self, size: i64) {
        if size == DYNAMIC { self.text("?") } else { self.int(size) }
    }

    /// Writes `4x?x`.
    pub fn dimensions(&mut self, shape: &[i64]) {
        for &size in shape {
            self.dimension(size);
            self.text("x");
        }
    }

    fn spell_type(&mut self, ty: Type) {
        match *ty.kind() {
            TypeKind::Integer { width, signedness } => {
                self.text(match signedness {
                    Signedness::Signless => "i",
                    Signedness::Signed => "si",
                    Signedness::Unsigned => "ui",
                });
                self.int(width.into());
            }
            TypeKind::Index => self.text("index"),
            TypeKind::Float(kind) => self.text(kind.name()),
            TypeKind::None => self.text("none"),
            TypeKind::Complex(part) => self.enclosed_types("complex<", &[part], ">"),
            TypeKind::Tuple(members) if members.len() <= LARGE_TUPLE => self.enclosed_types("tuple<", members, ">"),
            TypeKind::Tuple(members) => {
                self.aliased(Attr::of_type(ty), "!", "tuple", |p| p.enclosed_types("tuple<", members, ">"))
            }
            TypeKind::Function { inputs, results } => self.function_type(inputs, results),
            TypeKind::Dialect(item) => self.dialect_item(Attr::of_type(ty), "!", &item),
            TypeKind::Vector { shape, scalable, element } => {
                self.text("vector<");
                for (&size, &scalable) in shape.iter().zip(scalable) {
                    self.text(if scalable { "[" } else { "" });
                    self.int(size);
                    self.text(if scalable { "]x" } else { "x" });
                }
                self.enclosed_types("", &[element], ">");
            }
            _ => self.buffer_or_tensor(ty),
        }
    }

    fn buffer_or_tensor(&mut self, ty: Type) {
        self.text(if ty.is_tensor() { "tensor<" } else { "memref<" });
        match ty.shape() {
            Some(shape) => self.dimensions(shape),
            None => self.text("*x"),
        }
        self.ty(ty.element());
        if let Some(attr) = ty.encoding().or(ty.layout()) {
            self.text(", ");
            self.attr(attr);
        }
        if let Some(space) = ty.memory_space() {
            self.text(", ");
            self.terse_attr(space);
        }
        self.text(">");
    }
}
