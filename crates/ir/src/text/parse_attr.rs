//! Reading attributes.

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::Parser;
use crate::{Attr, AttrKind, DYNAMIC, Diagnostic, Dict, Ident, Result, Type};

const ATTR_WORDS: [&str; 12] = [
    "true",
    "false",
    "unit",
    "dense",
    "array",
    "affine_map",
    "affine_set",
    "strided",
    "dense_resource",
    "sparse",
    "distinct",
    "loc",
];

impl Parser<'_> {
    /// Whether an attribute comes next.
    pub fn at_attr(&self) -> bool {
        matches!(self.peek(), b'"' | b'[' | b'@' | b'#')
            || self.at("{")
            || self.at_integer()
            || self.at_type()
            || self.peek_keyword().is_some_and(|word| ATTR_WORDS.contains(&word))
    }

    /// Reads an attribute.
    pub fn attr(&mut self) -> Result<Attr> {
        self.checked_attr(None)
    }

    /// Reads an attribute whose type is known to be `ty`, so that no `: type` follows it.
    pub fn attr_of_type(&mut self, ty: Type) -> Result<Attr> {
        self.checked_attr(Some(ty))
    }

    fn checked_attr(&mut self, ty: Option<Type>) -> Result<Attr> {
        let start = self.position;
        let attr = self.nested(|p| p.any_attr(ty))?;
        self.check_extent(start, attr.extent())?;
        Ok(attr)
    }

    /// `known`, or else the `: type` that may come next.
    fn type_suffix(&mut self, known: Option<Type>) -> Result<Option<Type>> {
        if known.is_none() && self.eat(":") { self.ty().map(Some) } else { Ok(known) }
    }

    fn any_attr(&mut self, ty: Option<Type>) -> Result<Attr> {
        match self.peek() {
            b'0'..=b'9' | b'-' => {
                let number = self.number()?;
                number.attr(self.type_suffix(ty)?.unwrap_or(if number.is_float() { Type::f64() } else { Type::i64() }))
            }
            b'"' => {
                let bytes = self.byte_string()?;
                Ok(Attr::byte_string(&bytes, self.type_suffix(ty)?))
            }
            b'[' => Ok(Attr::array(&self.list("[", "]", Self::attr)?)),
            b'{' => self.dict().map(Attr::dict),
            b'@' => self.symbol_ref(),
            b'#' => self.dialect_attr(ty),
            _ => match self.peek_keyword().unwrap_or("") {
                "true" | "false" => Ok(Attr::bool(self.keyword()? == "true")),
                "unit" => self.keyword().map(|_| Attr::unit()),
                "dense" => self.dense_attr(ty),
                "dense_resource" => self.dense_resource_attr(ty),
                "sparse" => self.sparse_attr(ty),
                "array" => self.dense_array(),
                "affine_map" => self.keyword_angled("affine map", Self::affine_map_body).map(Attr::affine_map),
                "affine_set" => self.keyword_angled("integer set", Self::integer_set_body).map(Attr::integer_set),
                "strided" => self.keyword_angled("strided layout", Self::strided_body),
                "distinct" => self.distinct_attr(),
                "loc" => self.location(),
                _ if self.at_type() => self.ty().map(Attr::of_type),
                _ => Err(self.missing("expected attribute value")),
            },
        }
    }

    /// Reads `keyword<body>`.
    pub(super) fn keyword_angled<T>(&mut self, context: &str, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.open(context)?;
        let value = body(self)?;
        self.expect_in(">", context)?;
        Ok(value)
    }

    /// Reads `{name = value, flag}`.
    pub fn dict(&mut self) -> Result<Dict> {
        /// Up to this many entries, a scan finds a repeated name faster than a set.
        const FEW: usize = 16;
        let mut entries = SmallVec::<[(Ident, Attr); 8]>::new();
        let mut later_names = HashSet::new();
        self.items("{", "}", |p| {
            let loc = p.loc();
            if p.peek() != b'"' && p.peek_keyword().is_none() {
                return Err(p.missing("expected attribute name"));
            }
            let name = Ident::new(&p.keyword_or_string()?);
            if name.as_str().is_empty() {
                return Err(Diagnostic::error(loc, "expected valid attribute name"));
            }
            if entries.iter().take(FEW).any(|entry| entry.0 == name)
                || (entries.len() >= FEW && !later_names.insert(name))
            {
                return Err(Diagnostic::error(loc, format!("duplicate key '{name}' in dictionary attribute")));
            }
            entries.push((name, if p.eat("=") { p.attr()? } else { Attr::unit() }));
            Ok(())
        })?;
        Ok(Dict::new(entries))
    }

    /// Reads a dictionary if one comes next; gives the empty one if not.
    #[inline]
    pub fn optional_dict(&mut self) -> Result<Dict> {
        if self.at("{") { self.dict() } else { Ok(Dict::empty()) }
    }

    fn symbol_ref(&mut self) -> Result<Attr> {
        let mut path = SmallVec::<[Ident; 2]>::from_slice(&[self.symbol_name()?]);
        while self.eat("::") {
            path.push(self.symbol_name()?);
        }
        Ok(Attr::symbol_path(&path))
    }

    fn dialect_attr(&mut self, ty: Option<Type>) -> Result<Attr> {
        if let Some(name) = self.alias_name() {
            let attr = self.aliased(name, |p| &p.attr_aliases)?;
            if !matches!(attr.kind(), crate::AttrKind::Location(_)) {
                self.count_expansion(attr.extent())?;
            }
            return Ok(attr);
        }
        let mut item = self.dialect_item()?;
        if item.text.is_some() {
            item.ty = self.type_suffix(ty)?.filter(|&ty| ty != Type::none());
        } else {
            // MLIR allows a type after any dialect's attribute, and drops it where the attribute has no use for one.
            let written = self.type_suffix(ty)?;
            let type_of = crate::DialectSyntax::find(b'#', item.name.as_str()).and_then(|syntax| syntax.type_of);
            item.ty = type_of.and_then(|type_of| type_of(item.params, written));
        }
        Ok(Attr::intern(AttrKind::Dialect(item)))
    }

    fn dense_array(&mut self) -> Result<Attr> {
        self.open("dense array")?;
        let loc = self.loc();
        let element = self.ty()?;
        match element.bit_width() {
            None => return Err(Diagnostic::error(loc, format!("expected integer or float type, got: '{element}'"))),
            Some(width) if width != 1 && (width == 0 || width % 8 != 0) => {
                return Err(Diagnostic::error(loc, "element type bitwidth must be a multiple of 8"));
            }
            Some(_) if self.eat(">") => return Ok(Attr::dense_array(element, &[])),
            Some(_) => {}
        }
        let values = self.list(":", ">", |p| match p.peek_keyword() {
            Some("true" | "false") if element.bit_width() == Some(1) => {
                Ok(Attr::int((p.keyword()? == "true").into(), element))
            }
            Some("true" | "false") => Err(p.error("expected i1 type for 'true' or 'false' values")),
            _ if element.bit_width() == Some(1) => Err(p.error("expected 'true' or 'false' values for i1 type")),
            _ => p.number()?.attr(element),
        })?;
        if values.is_empty() {
            return Err(Diagnostic::error(loc, "expected integer literal"));
        }
        Ok(Attr::dense_array(element, &values))
    }

    fn stride(&mut self) -> Result<i64> {
        if self.eat("?") {
            return Ok(DYNAMIC);
        }
        let loc = self.loc();
        let value = self.integer().ok().filter(|&value| value != DYNAMIC);
        value.ok_or_else(|| Diagnostic::error(loc, "expected a 64-bit signed integer or '?'"))
    }

    fn strided_body(&mut self) -> Result<Attr> {
        let strides = self.list("[", "]", Self::stride)?;
        if !self.eat(",") {
            return Ok(Attr::strided(0, &strides));
        }
        self.expect("offset")?;
        self.expect(":")?;
        Ok(Attr::strided(self.stride()?, &strides))
    }

    pub(super) fn distinct_attr(&mut self) -> Result<Attr> {
        let loc = self.loc();
        self.keyword()?;
        self.expect("[")?;
        if !self.peek().is_ascii_digit() {
            return Err(self.missing("expected distinct ID"));
        }
        let id = self.integer()?;
        self.expect("]")?;
        self.expect("<")?;
        let value = if self.at(">") { Attr::unit() } else { self.attr()? };
        self.expect(">")?;
        let (attr, earlier) = *self.distinct.entry(id).or_insert_with(|| (Attr::distinct(value), value));
        if earlier != value {
            return Err(Diagnostic::error(
                loc,
                format!("referenced attribute does not match previous definition: {earlier}"),
            ));
        }
        Ok(attr)
    }
}
