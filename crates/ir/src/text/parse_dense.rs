//! Reading `dense`, `sparse` and `dense_resource` constants.
//!
//! The type follows the elements. So the elements are skipped, the type is read, and then they go straight into packed
//! bytes: no token or attribute is kept for each.

use super::Parser;
use super::parse_number::check_constant_width;
use crate::attr::blob::Blob;
use crate::{Attr, AttrKind, Dense, Diagnostic, Loc, Result, Type};

/// The elements of a literal, as they are read.
struct Literal {
    loc: Loc,
    element: Type,
    /// The type of each number: the element, or a part of it. There is none if the elements are strings.
    number: Option<Type>,
    /// The sizes that the brackets show; empty for a splat.
    shape: Vec<i64>,
    /// How many brackets enclose each element.
    rank: Option<usize>,
    bytes: Vec<u8>,
    strings: Vec<Attr>,
    hex: Option<Blob>,
}

fn spell(shape: &[i64]) -> String {
    shape.iter().map(i64::to_string).collect::<Vec<_>>().join(", ")
}

impl Literal {
    fn parse(p: &mut Parser, element: Type) -> Result<Literal> {
        let number = Dense::stride(element).map(|_| element.complex_part().unwrap_or(element));
        let (shape, bytes, strings) = (Vec::new(), Vec::with_capacity(1024), Vec::new());
        let mut literal = Literal { loc: p.loc(), element, number, shape, rank: None, bytes, strings, hex: None };
        number.map_or(Ok(()), |number| check_constant_width(number, p.loc()))?;
        if number.is_some() && p.peek() == b'"' {
            literal.hex = Some(p.hex_string()?);
        } else {
            literal.item(p, 0)?;
        }
        Ok(literal)
    }

    /// Reads an element or a list, inside `depth` brackets.
    fn item(&mut self, p: &mut Parser, depth: usize) -> Result<()> {
        let uneven = |p: &Parser| p.error("tensor literal is invalid; ranks are not consistent between elements");
        if p.peek() != b'[' {
            if *self.rank.get_or_insert(depth) != depth || self.shape.len() != depth {
                return Err(uneven(p));
            }
            return self.element(p);
        }
        let is_first = self.shape.len() == depth;
        if is_first {
            self.shape.push(0);
        }
        let mut count = 0;
        p.nested(|p| {
            p.items("[", "]", |p| {
                if self.rank == Some(depth + 1) && self.shape.len() == depth + 1 {
                    count += self.small_integers(p);
                }
                self.item(p, depth + 1).map(|()| count += 1)
            })
        })?;
        if is_first {
            self.shape[depth] = count;
        }
        if self.shape[depth] != count || self.rank.is_some_and(|rank| rank <= depth) { Err(uneven(p)) } else { Ok(()) }
    }

    /// Reads a run of decimals that are each followed by a comma and surely fit, and counts them.
    fn small_integers(&mut self, p: &mut Parser) -> i64 {
        let width = if self.element.is_int_or_index() { self.element.constant_width() } else { 0 };
        let mut count = 0;
        loop {
            let digits = p.run(0, |byte| byte.is_ascii_digit());
            if !matches!(width, 8 | 16 | 32 | 64) || !(1..19).contains(&digits) || p.byte(digits) != b',' {
                break;
            }
            let value = p.rest()[..digits].iter().fold(0, |value, digit| 10 * value + u64::from(digit - b'0'));
            if value >> (width - 1) != 0 {
                break;
            }
            let end = self.bytes.len() + width as usize / 8;
            self.bytes.extend_from_slice(&value.to_le_bytes());
            self.bytes.truncate(end);
            p.advance(digits + 1);
            count += 1;
        }
        count
    }

    fn element(&mut self, p: &mut Parser) -> Result<()> {
        let Some(number) = self.number else {
            self.strings.push(Attr::byte_string(&p.byte_string()?, None));
            return Ok(());
        };
        if number == self.element {
            return self.number(p, number);
        }
        p.expect_in("(", "complex element")?;
        self.number(p, number)?;
        p.expect_in(",", "complex element")?;
        self.number(p, number)?;
        p.expect_in(")", "complex element")
    }

    #[inline]
    fn number(&mut self, p: &mut Parser, ty: Type) -> Result<()> {
        let width = ty.constant_width();
        if !p.at_integer() {
            return match p.peek_keyword() {
                Some("true" | "false") if width == 1 => {
                    p.keyword().map(|word| self.bytes.push((word == "true").into()))
                }
                Some("true" | "false") => Err(p.error("expected i1 type for 'true' or 'false' values")),
                _ => Err(p.error("expected element literal of primitive type")),
            };
        }
        let number = p.number()?;
        let bits = match ty.float_kind() {
            Some(kind) => number.float_bits(kind)?,
            None if number.is_float() => {
                return Err(number.error("expected integer elements, but parsed floating-point"));
            }
            None if width <= 64 => number.narrow_int(ty)? as u128 & ((1 << width) - 1),
            None => return number.attr(ty).map(|value| value.push_le_bytes(ty, &mut self.bytes)),
        };
        let end = self.bytes.len() + width.div_ceil(8) as usize;
        self.bytes.extend_from_slice(&bits.to_le_bytes());
        self.bytes.truncate(end);
        Ok(())
    }

    /// The constant of type `ty` that it spells.
    fn finish(self, ty: Type) -> Result<Dense> {
        if let Some(hex) = self.hex {
            let wrong_size =
                || Diagnostic::error(self.loc, format!("elements hex data size is invalid for provided type: '{ty}'"));
            return Dense::from_packed(ty, hex).ok_or_else(wrong_size);
        }
        if !self.shape.is_empty() && self.shape != ty.dims() {
            let (found, wanted) = (spell(&self.shape), spell(ty.dims()));
            let message = format!("inferred shape of elements literal ([{found}]) does not match type ([{wanted}])");
            return Err(Diagnostic::error(self.loc, message));
        }
        Ok(if self.number.is_some() {
            Dense::from_bytes(ty, &self.bytes)
        } else {
            Dense::from_values(ty, &self.strings)
        })
    }
}

impl Parser<'_> {
    /// Reads `"0x.."`.
    pub(super) fn hex_string(&mut self) -> Result<Blob> {
        let (start, end) = (self.position, self.string_end(self.position)?);
        let hex = self.rest().starts_with(b"\"0x").then(|| Blob::new(self.source, start + 3..end - 1)).flatten();
        let hex = hex.ok_or_else(|| self.error("expected string containing hex digits starting with `0x`"))?;
        self.rewind(end);
        Ok(hex)
    }

    /// Reads `keyword<..> : type`, calling `body` on what is in the brackets once the type is known.
    fn elements<T>(&mut self, known: Option<Type>, body: impl FnOnce(&mut Self, Type) -> Result<T>) -> Result<T> {
        self.open("elements literal")?;
        let start = self.position;
        loop {
            let before_end =
                &self.rest()[..memchr::memchr3(b'>', b'"', b'/', self.rest()).unwrap_or(self.rest().len())];
            self.advance(memchr::memchr(b':', before_end).unwrap_or(before_end.len()));
            match self.peek() {
                b'"' => self.rewind(self.string_end(self.position)?),
                b'/' => return Err(self.error("unexpected character")),
                b'>' | b':' | 0 => break,
                _ => {}
            }
        }
        self.expect(">")?;
        let loc = self.loc();
        let ty = self.elements_type(known)?;
        if !ty.has_static_shape() {
            return Err(Diagnostic::error(loc, "elements literal type must have static shape"));
        }
        let after = (self.position, self.previous_end);
        self.rewind(start);
        let value = body(self, ty)?;
        self.expect(">")?;
        (self.position, self.previous_end) = after;
        Ok(value)
    }

    fn elements_type(&mut self, known: Option<Type>) -> Result<Type> {
        let loc = self.loc();
        let ty = known.map_or_else(|| self.expect(":").and_then(|()| self.ty()), Ok)?;
        if ty.is_shaped() { Ok(ty) } else { Err(Diagnostic::error(loc, "elements literal must be a shaped type")) }
    }

    pub(super) fn dense_attr(&mut self, known: Option<Type>) -> Result<Attr> {
        self.elements(known, |p, ty| match (p.at(">"), ty.element_count()) {
            (false, _) => Ok(Literal::parse(p, ty.element())?.finish(ty)?.into()),
            (true, Some(0)) => Ok(Attr::dense(ty, &[])),
            (true, _) => Err(p.error(format!("parsed zero elements, but type ('{ty}') expected at least 1"))),
        })
    }

    pub(super) fn dense_resource_attr(&mut self, known: Option<Type>) -> Result<Attr> {
        let name = self.keyword_angled("dense resource", Self::keyword_or_string)?;
        Ok(Attr::dense_resource(&name, self.elements_type(known)?))
    }

    pub(super) fn sparse_attr(&mut self, known: Option<Type>) -> Result<Attr> {
        let loc = self.loc();
        self.elements(known, |p, ty| {
            let (indices, values) = p.sparse_parts(ty)?;
            check_sparse(indices, values, ty).map_err(|message| Diagnostic::error(loc, message))?;
            Ok(Attr::intern(AttrKind::Sparse { indices, values, ty }))
        })
    }

    fn sparse_parts(&mut self, ty: Type) -> Result<(Dense, Dense)> {
        let (rank, element) = (ty.dims().len() as i64, ty.element());
        if self.at(">") {
            let empty = |shape, element| Dense::from_values(Type::tensor(shape, element), &[]);
            return Ok((empty(&[0, rank], Type::i64()), empty(&[0], element)));
        }
        let mut part = |element, splat_shape: &[i64], next| {
            let literal = Literal::parse(self, element)?;
            self.expect(next)?;
            let ty = Type::tensor(if literal.shape.is_empty() { splat_shape } else { &literal.shape }, element);
            literal.finish(ty)
        };
        let indices = part(Type::i64(), &[1, rank], ",")?;
        Ok((indices, part(element, &indices.ty().dims()[..1], "")?))
    }
}

pub(crate) fn check_sparse(indices: Dense, values: Dense, ty: Type) -> Result<(), String> {
    let (shape, index_shape, value_shape) = (ty.dims(), indices.ty().dims(), values.ty().dims());
    let &[count] = value_shape else { return Err("expected 1-d tensor for sparse element values".to_owned()) };
    if index_shape != [count, shape.len() as i64] && !(shape.len() == 1 && index_shape == [count]) {
        return Err(format!(
            "expected shape ([{}]); inferred shape of indices literal ([{}]); inferred shape of values literal ([{count}])",
            spell(shape),
            spell(index_shape)
        ));
    }
    let inside = |(index, &size): (Attr, &i64)| index.as_int().is_some_and(|index| (0..size).contains(&index));
    match indices.iter().zip(shape.iter().cycle()).position(|pair| !inside(pair)) {
        Some(at) => {
            Err(format!("sparse index #{} is not contained within the value shape of '{ty}'", at / shape.len()))
        }
        None => Ok(()),
    }
}
