//! Reading attributes.

use num_bigint::BigInt;

use super::Parser;
use super::cursor::Number;
use crate::intern::slice;
use crate::limits::MAX_INTEGER_WIDTH;
use crate::{Attr, AttrKind, DYNAMIC, Diagnostic, Dict, Ident, Result, Signedness, Source, Type};

impl Attr {
    /// Reads an attribute that is all of `text`.
    pub fn parse(text: &str) -> Result<Attr> {
        Parser::new(&Source::new("<attribute>", text.into())).whole(Parser::attr)
    }
}

const KEYWORDS: [&str; 12] = [
    "true",
    "false",
    "unit",
    "dense",
    "dense_resource",
    "sparse",
    "array",
    "affine_map",
    "affine_set",
    "strided",
    "loc",
    "distinct",
];

impl Parser<'_> {
    /// Whether an attribute comes next.
    pub fn at_attr(&self) -> bool {
        matches!(self.peek(), b'"' | b'[' | b'{' | b'@' | b'#')
            || self.at_integer()
            || self.at_type()
            || self.peek_keyword().is_some_and(|word| KEYWORDS.contains(&word))
    }

    /// Reads an attribute.
    pub fn attr(&mut self) -> Result<Attr> {
        self.nested(|p| p.any_attr(None))
    }

    /// Reads an attribute that is written without its `: ty`.
    pub fn attr_of_type(&mut self, ty: Type) -> Result<Attr> {
        self.nested(|p| p.any_attr(Some(ty)))
    }

    /// `known`, or else the `: type` that may come next.
    pub(super) fn type_suffix(&mut self, known: Option<Type>) -> Result<Option<Type>> {
        if known.is_none() && self.eat(":") { self.ty().map(Some) } else { Ok(known) }
    }

    fn any_attr(&mut self, ty: Option<Type>) -> Result<Attr> {
        Ok(match self.peek() {
            b'0'..=b'9' | b'-' => {
                let number = self.number()?;
                number.typed(self.type_suffix(ty)?.unwrap_or_else(if number.is_float {
                    Type::f64
                } else {
                    Type::i64
                }))?
            }
            b'"' => {
                let bytes = slice(&self.string_bytes()?);
                Attr::new(AttrKind::Str { bytes, ty: self.type_suffix(ty)?.filter(|&ty| ty != Type::none()) })
            }
            b'[' => Attr::array(&self.list("[", "]", Self::attr)?),
            b'{' => Attr::dict(self.dict()?),
            b'#' => self.dialect_attr(ty)?,
            b'@' => {
                let mut path = vec![self.symbol_name()?];
                while self.eat("::") {
                    path.push(self.symbol_name()?);
                }
                Attr::new(AttrKind::SymbolRef(slice(&path)))
            }
            _ if self.at("loc") => self.location()?,
            _ if self.at_type() => Attr::of_type(self.ty()?),
            _ if self.at_attr() => self.keyword_attr(ty)?,
            _ => return Err(self.error("expected attribute value")),
        })
    }

    fn keyword_attr(&mut self, ty: Option<Type>) -> Result<Attr> {
        Ok(match self.keyword()? {
            "true" => Attr::bool(true),
            "false" => Attr::bool(false),
            "unit" => Attr::unit(),
            "dense" => self.dense(ty)?,
            "array" => self.angled(Self::dense_array)?,
            "affine_map" => Attr::affine_map(self.angled(Self::affine_map_body)?),
            "affine_set" => Attr::integer_set(self.angled(Self::integer_set_body)?),
            "strided" => self.angled(Self::strided)?,
            "dense_resource" => {
                let name = self.angled(Self::word_or_string)?;
                Attr::new(AttrKind::DenseResource { name, ty: self.elements_type(ty)? })
            }
            "sparse" => Attr::new(AttrKind::Sparse { text: self.verbatim()?, ty: self.elements_type(ty)? }),
            _ => {
                self.expect("[")?;
                let id = self.integer()?;
                self.expect("]")?;
                Attr::new(AttrKind::Distinct {
                    id,
                    inner: self.angled(|p| if p.at(">") { Ok(Attr::unit()) } else { p.attr() })?,
                })
            }
        })
    }

    /// Reads `<`, then with `read`, then `>`.
    pub fn angled<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("<")?;
        let value = read(self)?;
        self.expect(">").map(|()| value)
    }

    fn strided(&mut self) -> Result<Attr> {
        let entry = |p: &mut Self| if p.eat("?") { Ok(DYNAMIC) } else { p.integer() };
        let strides = self.list("[", "]", entry)?;
        let offset = if self.eat(",") {
            self.expect("offset").and_then(|()| self.expect(":")).and_then(|()| entry(self))?
        } else {
            0
        };
        Ok(Attr::strided(offset, &strides))
    }

    fn dense_array(&mut self) -> Result<Attr> {
        let element = self.ty()?;
        let fits = element == Type::i1() || element.bit_width().is_some_and(|width| width.is_multiple_of(8));
        self.check(fits, || "expected an integer or float type whose bitwidth is a multiple of 8")?;
        let mut items = Vec::new();
        while self.eat(if items.is_empty() { ":" } else { "," }) {
            items.push(self.scalar(element)?);
        }
        let numbers = items.iter().filter_map(|item| item.as_int());
        Ok(match element.bit_width().filter(|_| element.is_signless()) {
            Some(64) => Attr::i64_array(&numbers.collect::<Vec<_>>()),
            Some(32) => Attr::i32_array(&numbers.map(|number| number as i32).collect::<Vec<_>>()),
            Some(1) => Attr::bool_array(&numbers.map(|number| number != 0).collect::<Vec<_>>()),
            _ => Attr::new(AttrKind::DenseArray { element, items: slice(&items) }),
        })
    }

    /// Reads a number or truth value of type `ty`.
    pub(super) fn scalar(&mut self, ty: Type) -> Result<Attr> {
        if self.at("true") || self.at("false") {
            self.check(
                ty.is_integer() && ty.bit_width() == Some(1),
                || "expected i1 type for 'true' or 'false' values",
            )?;
            return Ok(Attr::int((self.keyword()? == "true").into(), ty));
        }
        self.number()?.typed(ty)
    }

    /// Reads `{a = 1, b}`.
    pub fn dict(&mut self) -> Result<Dict> {
        let loc = self.loc();
        let entries = self.list("{", "}", |p| {
            let name = p.word_or_string().ok().filter(|name| !name.as_str().is_empty());
            let name: Ident = name.ok_or_else(|| p.error("expected attribute name"))?;
            Ok((name, if p.eat("=") { p.attr()? } else { Attr::unit() }))
        })?;
        let dict = Dict::new(entries.iter().copied());
        let mut seen = hashbrown::HashSet::new();
        match entries.iter().find(|(name, _)| dict.entries().len() < entries.len() && !seen.insert(*name)) {
            Some((name, _)) => Err(Diagnostic::error(loc, format!("duplicate key '{name}' in dictionary attribute"))),
            None => Ok(dict),
        }
    }

    /// Reads a dictionary if one comes next.
    pub fn optional_dict(&mut self) -> Result<Dict> {
        if self.at("{") { self.dict() } else { Ok(Dict::empty()) }
    }
}

impl Number<'_> {
    fn error<T>(self, message: &str) -> Result<T> {
        Err(Diagnostic::error(self.loc, message))
    }

    fn typed(self, ty: Type) -> Result<Attr> {
        match ty.bit_width() {
            _ if ty.is_float() => Ok(Attr::float_from_bits(self.bits(ty)?, ty)),
            Some(65..) if !self.is_float => self.wide(ty),
            _ => Ok(Attr::int(self.bits(ty)? as i64, ty)),
        }
    }

    /// The number as a float of any type, or as an integer of at most 64 bits.
    #[inline]
    pub(super) fn bits(self, ty: Type) -> Result<u128> {
        let width = ty.bit_width().unwrap_or(64);
        if let Some(kind) = ty.float_kind() {
            if let (true, Ok(value)) = (self.is_float, self.digits.parse::<f64>()) {
                return Ok(kind.encode(if self.negative { -value } else { value }));
            }
            return match u128::from_str_radix(self.digits, 16) {
                _ if self.radix == 10 => self.error("unexpected decimal integer literal for a floating point value"),
                _ if self.negative => self.error("hexadecimal float literal should not have a leading minus"),
                Ok(bits) if bits.checked_shr(width).unwrap_or(0) == 0 => Ok(bits),
                _ => self.error("hexadecimal float constant out of range for type"),
            };
        }
        if self.is_float || !ty.is_int_or_index() {
            return self.error(if self.is_float {
                "floating point value not valid for specified type"
            } else {
                "integer literal not valid for specified type"
            });
        }
        let (lowest, end) = match ty.signedness() {
            Some(Signedness::Unsigned) => (0, 1 << width),
            Some(Signedness::Signless) => (-(1i128 << width >> 1), 1 << width),
            _ => (-(1i128 << width >> 1), (1i128 << width >> 1).max(1)),
        };
        match self.small().filter(|value| (lowest..end).contains(value)) {
            Some(value) => Ok(value as u128 & ((1 << width) - 1)),
            None => self.error("integer constant out of range for attribute"),
        }
    }

    fn wide(self, ty: Type) -> Result<Attr> {
        let plausible = self.digits.len() <= MAX_INTEGER_WIDTH as usize;
        let magnitude = plausible.then(|| BigInt::parse_bytes(self.digits.as_bytes(), self.radix)).flatten();
        let value = magnitude
            .filter(|it| it.bits() <= ty.bit_width().unwrap_or(0).into())
            .map(|it| if self.negative { -it } else { it });
        let attr = value.as_ref().map(|value| Attr::wide_int(value, ty));
        match attr.filter(|attr| attr.as_wide_int() == value || (ty.is_signless() && !self.negative)) {
            Some(attr) => Ok(attr),
            None => self.error("integer constant out of range for attribute"),
        }
    }
}
