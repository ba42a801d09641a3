//! Writing types.

use super::Printer;
use super::aliases::Aliased;
use crate::{DialectItem, DialectSyntax, Signedness, Type, TypeKind};

impl Printer {
    /// Writes a type.
    pub fn ty(&mut self, ty: Type) {
        if let Some(text) = self.known_types.get(&ty) {
            return self.out.text.push_str(text);
        }
        let prefix = match ty.kind() {
            TypeKind::Tuple(types) if types.len() > 16 => Some("tuple"),
            TypeKind::Dialect(item) => syntax_of(b'!', item).and_then(|syntax| syntax.alias),
            _ => None,
        };
        let (start, holes) = (self.out.text.len(), self.out.holes.len());
        self.maybe_aliased(Aliased::Type(ty), prefix, |p| p.spell_type(ty));
        if self.out.holes.len() == holes && self.out.text.len() - start <= 1024 {
            self.known_types.insert(ty, self.out.text[start..].into());
        }
    }

    /// Writes types, with commas between.
    pub fn types(&mut self, types: impl IntoIterator<Item = Type>) {
        self.joined(types, ", ", Self::ty);
    }

    fn enclosed_types(&mut self, open: &str, types: &[Type], close: &str) {
        self.text(open);
        self.types(types.iter().copied());
        self.text(close);
    }

    /// Writes what follows `->`: in parentheses, unless it is one type that is not a function's.
    pub fn result_types(&mut self, types: &[Type]) {
        match *types {
            [only] if only.signature().is_none() => self.ty(only),
            _ => self.enclosed_types("(", types, ")"),
        }
    }

    /// Writes `(inputs) -> results`.
    pub fn function_type(&mut self, inputs: &[Type], results: &[Type]) {
        self.enclosed_types("(", inputs, ") -> ");
        self.result_types(results);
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
            TypeKind::Complex(element) => self.enclosed_types("complex<", &[element], ">"),
            TypeKind::Tuple(types) => self.enclosed_types("tuple<", types, ">"),
            TypeKind::Function { inputs, results } => self.function_type(inputs, results),
            TypeKind::Vector { .. } => self.shaped_type("vector<", ty),
            TypeKind::Tensor { .. } => self.shaped_type("tensor<", ty),
            TypeKind::UnrankedTensor { .. } => self.shaped_type("tensor<*x", ty),
            TypeKind::MemRef { .. } => self.shaped_type("memref<", ty),
            TypeKind::UnrankedMemRef { .. } => self.shaped_type("memref<*x", ty),
            TypeKind::Dialect(item) => self.dialect_item(b'!', &item),
        }
    }

    fn shaped_type(&mut self, open: &str, ty: Type) {
        self.text(open);
        for (dim, &size) in ty.dims().iter().enumerate() {
            let scalable = ty.scalable_dims().get(dim) == Some(&true);
            self.text(if scalable { "[" } else { "" });
            self.dimension(size);
            self.text(if scalable { "]x" } else { "x" });
        }
        self.ty(ty.element());
        if let Some(attr) = ty.encoding().or(ty.layout()) {
            self.text(", ");
            self.attr(attr);
        }
        if let Some(space) = ty.memory_space() {
            self.text(", ");
            self.attr_without_default_type(space);
        }
        self.text(">");
    }

    pub(super) fn dialect_item(&mut self, sigil: u8, item: &DialectItem) {
        let (dialect, syntax) = (item.dialect(), syntax_of(sigil, item));
        let mnemonic = item.name.as_str().get(dialect.len() + 1..).unwrap_or("");
        let text = item.text.map(|text| text.as_str());
        let bracketed =
            syntax.is_some_and(|syntax| syntax.bracketed) || text.is_some_and(|text| !suits_dotted_form(text));
        self.out.text.push(sigil.into());
        self.text(dialect);
        self.text(if bracketed { "<" } else { "." });
        self.opaque_text(text.unwrap_or(mnemonic));
        if let Some(syntax) = syntax {
            (syntax.print)(item.params, self);
        } else if !item.params.is_empty() {
            self.text("<");
            self.joined(item.params, ", ", |p, &param| p.attr(param));
            self.text(">");
        }
        self.text(if bracketed { ">" } else { "" });
    }
}

pub(super) fn syntax_of(sigil: u8, item: &DialectItem) -> Option<&'static DialectSyntax> {
    DialectSyntax::find(sigil, item.name.as_str()).filter(|_| item.text.is_none())
}

/// Whether `text` is a name, with at most a `<..>` after it.
fn suits_dotted_form(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '.' || c == '_');
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && (rest.is_empty() || (rest.starts_with('<') && rest.ends_with('>')))
}
