//! Writing attributes.

use std::fmt::Write;

use super::Printer;
use crate::attr::{DenseData, scalar_bytes, truncate};
use crate::{Attr, AttrKind, Dense, DialectItem, DialectSyntax, Ident, Location, Signedness, Type, with_stack};

/// Constants with more elements than this are written in hex.
const HEX_ABOVE: usize = 100;

impl Printer {
    /// Writes an attribute.
    pub fn attr(&mut self, attr: Attr) {
        self.attr_without_type(attr);
        if let Some(ty) = attr.ty().filter(|_| attr.as_bool().is_none()) {
            self.text(" : ");
            self.ty(ty);
        }
    }

    /// Writes an attribute, without the type that a number has by default.
    pub(super) fn terse_attr(&mut self, attr: Attr) {
        let is_decimal =
            || attr.float_bits().is_some_and(|bits| super::float::decimal(crate::FloatKind::F64, bits).is_some());
        let is_default = (attr.as_int().is_some() && attr.ty() == Some(Type::i64()))
            || (attr.ty() == Some(Type::f64()) && is_decimal());
        if is_default { self.attr_without_type(attr) } else { self.attr(attr) }
    }

    /// Names the aliases that `attr` uses, without writing it.
    pub fn declare_attr(&mut self, attr: Attr) {
        match (attr.kind(), attr.ty()) {
            (_, Some(ty)) => self.declare_type(ty),
            (AttrKind::I64Array(_) | AttrKind::I32Array(_) | AttrKind::Str { .. }, _) => {}
            _ => drop(self.aside(|p| p.attr(attr))),
        }
    }

    /// Writes an attribute without its `: type`.
    pub fn attr_without_type(&mut self, attr: Attr) {
        match *attr.kind() {
            AttrKind::Unit => self.text("unit"),
            AttrKind::Int { value, ty } => self.integer(value, ty),
            AttrKind::WideInt { value, .. } => _ = write!(self, "{value}"),
            AttrKind::Float { bits, ty } => self.float(bits, ty),
            AttrKind::Str { bytes, .. } => self.quoted(bytes),
            AttrKind::Type(ty) => self.ty(ty),
            AttrKind::Array(items) => {
                self.text("[");
                with_stack(|| self.each(items, |p, &item| p.terse_attr(item)));
                self.text("]");
            }
            AttrKind::Dict(dict) => with_stack(|| self.entries(dict.entries().iter().copied())),
            AttrKind::I64Array(items) => self.dense_array(Type::i64(), items, Self::int),
            AttrKind::I32Array(items) => self.dense_array(Type::i32(), items, |p, item| p.int(item.into())),
            AttrKind::BoolArray(items) => {
                self.dense_array(Type::i1(), items, |p, item| p.integer(item.into(), Type::i1()))
            }
            AttrKind::DenseArray { element, items } => self.dense_array(element, items, Self::attr_without_type),
            AttrKind::Dense(dense) => self.dense(dense),
            AttrKind::DenseResource { name, .. } => {
                self.use_resource(name);
                self.angled("dense_resource", |p| p.word_or_string(name.as_str()));
            }
            AttrKind::Sparse { text, .. } => _ = write!(self, "sparse{}", text.as_str()),
            AttrKind::SymbolRef(path) => {
                for (index, name) in path.iter().enumerate() {
                    self.text(if index == 0 { "" } else { "::" });
                    self.symbol_name(name.as_str());
                }
            }
            AttrKind::AffineMap(map) => {
                self.aliased(attr, "#", "map", |p| p.angled("affine_map", |p| p.affine_map_body(map)))
            }
            AttrKind::IntegerSet(set) => {
                self.aliased(attr, "#", "set", |p| p.angled("affine_set", |p| p.integer_set_body(set)))
            }
            AttrKind::Strided { offset, strides } => self.angled("strided", |p| {
                p.text("[");
                p.each(strides.iter().copied(), Self::dimension);
                p.text("]");
                if offset != 0 {
                    p.text(", offset: ");
                    p.dimension(offset);
                }
            }),
            AttrKind::Location(_) => self.inline_location(attr),
            AttrKind::Distinct { id, inner } if inner == Attr::unit() => _ = write!(self, "distinct[{id}]<>"),
            AttrKind::Distinct { id, inner } => {
                self.angled(&format!("distinct[{id}]"), |p| with_stack(|| p.attr(inner)))
            }
            AttrKind::Dialect(item) => self.dialect_item(attr, "#", &item),
        }
    }

    /// Writes `name<..>`.
    pub fn angled(&mut self, name: &str, print: impl FnOnce(&mut Self)) {
        self.text(name);
        self.text("<");
        print(self);
        self.text(">");
    }

    /// Writes `{a = 1 : i64, b}`.
    pub fn entries(&mut self, entries: impl IntoIterator<Item = (Ident, Attr)>) {
        self.text("{");
        self.each(entries, |p, (name, value)| {
            p.word_or_string(name.as_str());
            if !matches!(value.kind(), AttrKind::Unit) {
                p.text(" = ");
                p.attr(value);
            }
        });
        self.text("}");
    }

    #[inline]
    fn integer(&mut self, value: i64, ty: Type) {
        match value {
            _ if ty == Type::i1() => self.text(if value == 0 { "false" } else { "true" }),
            ..0 if ty.signedness() == Some(Signedness::Unsigned) => _ = write!(self, "{}", value as u64),
            _ => self.int(value),
        }
    }

    fn float(&mut self, bits: u128, ty: Type) {
        match ty.float_kind().and_then(|kind| super::float::decimal(kind, bits)) {
            Some(text) => self.text(&text),
            None => _ = write!(self, "0x{bits:X}"),
        }
    }

    fn dense_array<T: Copy>(&mut self, element: Type, items: &[T], print: impl FnMut(&mut Self, T)) {
        self.angled("array", |p| {
            p.ty(element);
            p.text(if items.is_empty() { "" } else { ": " });
            p.each(items.iter().copied(), print);
        });
    }

    fn dense(&mut self, dense: Dense) {
        if !dense.is_splat() && self.options().elide_elements_above.is_some_and(|limit| dense.len() > limit) {
            return self.text("dense_resource<__elided__>");
        }
        let shape = if dense.is_splat() { &[] } else { dense.ty().dims() };
        self.angled("dense", |p| match dense.data {
            _ if dense.is_empty() => {}
            DenseData::Hex(hex) => p.hex(hex),
            DenseData::Strings(items) => p.rows(shape, items, &mut |p, item| p.attr(item[0])),
            DenseData::Bytes(bytes) if dense.len() > HEX_ABOVE && !dense.is_splat() => {
                p.hex_bytes(bytes, dense.ty().element())
            }
            DenseData::Bytes(bytes) => p.rows(shape, bytes, &mut |p, bytes| p.packed(bytes, dense.ty().element())),
        });
    }

    fn rows<T>(&mut self, shape: &[i64], data: &[T], print: &mut impl FnMut(&mut Self, &[T])) {
        let Some((&size, inner)) = shape.split_first() else { return print(self, data) };
        self.text("[");
        self.each(data.chunks(data.len() / size as usize), |p, row| p.rows(inner, row, print));
        self.text("]");
    }

    #[inline]
    fn packed(&mut self, bytes: &[u8], ty: Type) {
        match ty.complex_part() {
            Some(part) => {
                let (real, imaginary) = bytes.split_at(bytes.len() / 2);
                for (before, half) in [("(", real), (",", imaginary)] {
                    self.text(before);
                    self.packed(half, part);
                }
                self.text(")");
            }
            None if ty.is_float() => self.float(Dense::bits(bytes), ty),
            None if scalar_bytes(ty) <= Some(8) => self.integer(truncate(Dense::bits(bytes) as i64, ty), ty),
            None => self.attr_without_type(Attr::unpack(ty, bytes)),
        }
    }

    fn hex_bytes(&mut self, bytes: &[u8], element: Type) {
        let per_byte = if element.bit_width() == Some(1) { 8 } else { 1 };
        self.text("\"0x");
        for group in bytes.chunks(per_byte) {
            let byte = group.iter().rev().fold(0u8, |byte, &low| byte << 1 | low);
            self.out.extend([byte >> 4, byte & 15].map(|digit| char::from(b"0123456789ABCDEF"[digit as usize])));
        }
        self.text("\"");
    }

    pub(super) fn dialect_item(&mut self, key: Attr, sigil: &str, item: &DialectItem) {
        let name = item.name.as_str();
        let Some(syntax) = DialectSyntax::find(sigil.as_bytes()[0], name).filter(|_| item.text.is_none()) else {
            _ = write!(self, "{sigil}{name}{}", item.text.map_or("", Ident::as_str));
            return;
        };
        let print = |p: &mut Self| {
            p.text(sigil);
            p.text(&if syntax.bracketed { name.replacen('.', "<", 1) } else { name.into() });
            with_stack(|| (syntax.print)(item.params, p));
            p.text(if syntax.bracketed { ">" } else { "" });
        };
        match syntax.alias {
            Some(prefix) => self.aliased(key, sigil, prefix, print),
            None => print(self),
        }
    }

    /// Writes `loc(..)` where its alias may be defined later in the file: after an op or an argument.
    pub fn location(&mut self, location: Attr) {
        self.text("loc(");
        self.inner_location(location, !self.options().local_scope);
        self.text(")");
    }

    fn inline_location(&mut self, location: Attr) {
        self.text("loc(");
        self.inner_location(location, false);
        self.text(")");
    }

    fn inner_location(&mut self, attr: Attr, aliases: bool) {
        let Some(location) = attr.as_location() else { return self.attr(attr) };
        if !aliases {
            return with_stack(|| self.location_body(location, false));
        }
        self.aliased(attr, "#", "loc", |p| {
            p.text("loc(");
            with_stack(|| p.location_body(location, true));
            p.text(")");
        });
    }

    fn location_body(&mut self, location: Location, aliases: bool) {
        match location {
            Location::Unknown => self.text("unknown"),
            Location::File { file, line, column, end } => {
                self.attr(file);
                let _ = match end {
                    None => write!(self, ":{line}:{column}"),
                    Some((last, end)) if last == line => write!(self, ":{line}:{column} to :{end}"),
                    Some((last, end)) => write!(self, ":{line}:{column} to {last}:{end}"),
                };
            }
            Location::Name { name, inner } => {
                self.attr(name);
                if let Some(inner) = inner {
                    self.text("(");
                    self.inner_location(inner, aliases);
                    self.text(")");
                }
            }
            Location::CallSite { callee, caller } => {
                for (before, part) in [("callsite(", callee), (" at ", caller)] {
                    self.text(before);
                    self.inner_location(part, aliases);
                }
                self.text(")");
            }
            Location::Fused { metadata, parts } => {
                self.text("fused");
                metadata.into_iter().for_each(|metadata| self.angled("", |p| p.attr(metadata)));
                self.text("[");
                self.each(parts, |p, &part| p.inner_location(part, aliases));
                self.text("]");
            }
        }
    }
}
