//! Writing attributes and locations.

use std::fmt::Write;

use super::Printer;
use super::aliases::Aliased;
use super::decimal::write_float;
use super::print_type::syntax_of;
use crate::{Attr, AttrKind, FloatKind, Ident, Location, Type};

/// When the `: type` after an attribute is written.
#[derive(Clone, Copy, PartialEq)]
enum Suffix {
    Always,
    /// Unless the literal would get that type anyway.
    UnlessDefault,
    Never,
}

impl Printer {
    /// Writes an attribute.
    pub fn attr(&mut self, attr: Attr) {
        self.attr_with(attr, Suffix::Always);
    }

    /// Writes an attribute without the `: type` after it.
    pub fn attr_without_type(&mut self, attr: Attr) {
        self.attr_with(attr, Suffix::Never);
    }

    /// Writes an attribute as in an array: without `: i64` or `: f64`.
    pub fn attr_without_default_type(&mut self, attr: Attr) {
        self.attr_with(attr, Suffix::UnlessDefault);
    }

    /// Writes `{name = value, flag}`, in the given order.
    pub fn entries(&mut self, entries: impl IntoIterator<Item = (Ident, Attr)>) {
        self.text("{");
        self.joined(entries, ", ", |p, (name, value)| {
            p.keyword_or_string(name.as_str());
            if !value.is_unit() {
                p.text(" = ");
                p.attr(value);
            }
        });
        self.text("}");
    }

    fn attr_with(&mut self, attr: Attr, suffix: Suffix) {
        let prefix = match attr.kind() {
            AttrKind::Int { .. } | AttrKind::Float { .. } => return self.spell_attr(attr, suffix),
            AttrKind::AffineMap(_) => Some("map"),
            AttrKind::IntegerSet(_) => Some("set"),
            AttrKind::Location(_) => Some("loc"),
            AttrKind::Distinct { value, .. } if !value.is_unit() => Some("distinct"),
            AttrKind::Dialect(item) => syntax_of(b'#', item).and_then(|syntax| syntax.alias),
            _ => None,
        };
        self.maybe_aliased(Aliased::Attr(attr), prefix, |p| p.spell_attr(attr, suffix));
    }

    fn enclosed(&mut self, open: &str, close: &str, print: impl FnOnce(&mut Self)) {
        self.text(open);
        print(self);
        self.text(close);
    }

    fn spell_attr(&mut self, attr: Attr, suffix: Suffix) {
        let mut has_default_type = false;
        match *attr.kind() {
            AttrKind::Unit => self.text("unit"),
            AttrKind::Int { value, ty } if ty == Type::i1() => return self.bool(value != 0),
            AttrKind::Int { value, ty } => {
                if ty.is_unsigned() {
                    self.unsigned(value as u64)
                } else {
                    self.int(value)
                }
                has_default_type = ty == Type::i64();
            }
            AttrKind::WideInt { value, .. } => drop(write!(self, "{value}")),
            AttrKind::Float { bits, ty } => {
                let is_decimal = write_float(bits, ty.float_kind().unwrap_or(FloatKind::F64), &mut self.out.text);
                has_default_type = is_decimal && ty == Type::f64();
            }
            AttrKind::Str { bytes, .. } => self.byte_string(bytes),
            AttrKind::Type(ty) => self.ty(ty),
            AttrKind::Array(items) => {
                self.enclosed("[", "]", |p| p.joined(items, ", ", |p, &it| p.attr_without_default_type(it)))
            }
            AttrKind::Dict(dict) => self.entries(dict.entries().iter().copied()),
            AttrKind::I64Array(items) => self.dense_array(Type::i64(), items, Self::int),
            AttrKind::I32Array(items) => self.dense_array(Type::i32(), items, |p, item| p.int(item.into())),
            AttrKind::BoolArray(items) => self.dense_array(Type::i1(), items, Self::bool),
            AttrKind::DenseArray { element, items } => self.dense_array(element, items, Self::attr_without_type),
            AttrKind::Dense(dense) => self.dense(dense),
            AttrKind::Sparse { indices, values, .. } => self.sparse(indices, values),
            AttrKind::DenseResource { name, .. } => {
                self.use_resource(name);
                self.enclosed("dense_resource<", ">", |p| p.keyword_or_string(name.as_str()));
            }
            AttrKind::SymbolRef(path) => self.joined(path, "::", |p, name| p.symbol_name(name.as_str())),
            AttrKind::AffineMap(map) => self.enclosed("affine_map<", ">", |p| p.affine_map_body(map)),
            AttrKind::IntegerSet(set) => self.enclosed("affine_set<", ">", |p| p.integer_set_body(set)),
            AttrKind::Strided { offset, strides } => self.strided(offset, strides),
            AttrKind::Location(location) => self.enclosed("loc(", ")", |p| p.spell_location(location)),
            AttrKind::Distinct { id, value } => self.distinct(id, value),
            AttrKind::Dialect(item) => self.dialect_item(b'#', &item),
        }
        if let Some(ty) =
            attr.ty().filter(|_| suffix == Suffix::Always || (suffix == Suffix::UnlessDefault && !has_default_type))
        {
            self.text(" : ");
            self.ty(ty);
        }
    }

    pub(super) fn bool(&mut self, value: bool) {
        self.text(if value { "true" } else { "false" });
    }

    fn dense_array<T: Copy>(&mut self, element: Type, items: &[T], print: impl Fn(&mut Self, T)) {
        self.angled("array", |p| {
            p.ty(element);
            p.text(if items.is_empty() { "" } else { ": " });
            p.each(items.iter().copied(), print);
        });
    }

    fn strided(&mut self, offset: i64, strides: &[i64]) {
        self.enclosed("strided<[", "]", |p| p.joined(strides, ", ", |p, &stride| p.dimension(stride)));
        if offset != 0 {
            self.text(", offset: ");
            self.dimension(offset);
        }
        self.text(">");
    }

    fn distinct(&mut self, id: u64, value: Attr) {
        let number = self.distinct_number(id);
        let _ = write!(self, "distinct[{number}]<");
        if !value.is_unit() {
            self.attr(value);
        }
        self.text(">");
    }

    /// Writes the `loc(..)` after an op, through an alias that is defined at the end of the file.
    pub fn location(&mut self, location: Attr) {
        let outer = std::mem::replace(&mut self.deferring, true);
        self.enclosed("loc(", ")", |p| p.inner_location(location));
        self.deferring = outer;
    }

    /// Writes the `loc(..)` after a block argument. As in `mlir-opt` it is spelled out, and still gets an alias.
    pub(crate) fn argument_location(&mut self, location: Attr) {
        self.declare_attr(location);
        self.spell_attr(location, Suffix::Never);
    }

    fn inner_location(&mut self, attr: Attr) {
        match attr.as_location() {
            Some(location) if self.options().local_scope => crate::with_stack(|| self.spell_location(location)),
            _ => self.attr(attr),
        }
    }

    fn spell_location(&mut self, location: Location) {
        match location {
            Location::Unknown => self.text("unknown"),
            Location::File { file, start, end } => {
                self.attr(file);
                let _ = write!(self, ":{}:{}", start.0, start.1);
                if end.0 != start.0 {
                    let _ = write!(self, " to {}:{}", end.0, end.1);
                } else if end.1 != start.1 {
                    let _ = write!(self, " to :{}", end.1);
                }
            }
            Location::Name { name, child } => {
                self.attr(name);
                if child.as_location() != Some(Location::Unknown) {
                    self.enclosed("(", ")", |p| p.inner_location(child));
                }
            }
            Location::CallSite { callee, caller } => {
                self.enclosed("callsite(", ")", |p| p.joined([callee, caller], " at ", Self::inner_location));
            }
            Location::Fused { metadata, parts } => {
                self.text("fused");
                if let Some(metadata) = metadata {
                    self.enclosed("<", ">", |p| p.attr(metadata));
                }
                self.enclosed("[", "]", |p| p.joined(parts.iter().copied(), ", ", Self::inner_location));
            }
        }
    }
}
