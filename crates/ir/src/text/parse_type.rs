//! Reading types, and refusing those that MLIR refuses.

use super::Parser;
use crate::limits::{MAX_INTEGER_WIDTH, MAX_RANK};
use crate::{
    Attr, AttrKind, DYNAMIC, Diagnostic, DialectSyntax, FloatKind, Loc, Result, Signedness, Type, TypeKind, closest,
};

const TYPE_WORDS: [&str; 7] = ["tensor", "memref", "vector", "index", "complex", "tuple", "none"];

/// The signedness and the digits of `i32`, `si32` or `ui32`.
fn split_integer_type(word: &str) -> Option<(Signedness, &str)> {
    let (signedness, digits) = match word.as_bytes() {
        [b'i', ..] => (Signedness::Signless, &word[1..]),
        [b's', b'i', ..] => (Signedness::Signed, &word[2..]),
        [b'u', b'i', ..] => (Signedness::Unsigned, &word[2..]),
        _ => return None,
    };
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some((signedness, digits))
}

fn is_scalar(ty: Type) -> bool {
    ty.is_int_or_index() || ty.is_float() || ty.as_dialect().is_some()
}

fn is_tensor_element(ty: Type) -> bool {
    is_scalar(ty) || ty.is_complex() || ty.is_vector()
}

impl<'a> Parser<'a> {
    /// Whether a type comes next.
    pub fn at_type(&self) -> bool {
        let names_type = |word| {
            TYPE_WORDS.contains(&word) || FloatKind::from_name(word).is_some() || split_integer_type(word).is_some()
        };
        matches!(self.peek(), b'(' | b'!')
            || self.recent_type().is_some()
            || self.peek_keyword().is_some_and(names_type)
    }

    /// The place in `recent_types` for a type that comes next.
    #[inline]
    fn recent_place(&self) -> usize {
        let start = self.rest().get(3..11).and_then(|bytes| bytes.try_into().ok()).map_or(0, u64::from_le_bytes);
        ((start ^ u64::from(self.peek())).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 59) as usize
    }

    #[inline]
    fn recent_type(&self) -> Option<(&'a str, Type)> {
        self.recent_types[self.recent_place()].filter(|(spelling, _)| self.rest().starts_with(spelling.as_bytes()))
    }

    /// Reads a type.
    pub fn ty(&mut self) -> Result<Type> {
        if let Some((spelling, ty)) = self.recent_type() {
            self.advance(spelling.len());
            return Ok(ty);
        }
        let Some(word) = self.peek_keyword() else {
            return match self.peek() {
                b'(' => self.compound_type(Self::function_type),
                b'!' => self.compound_type(Self::dialect_type),
                _ => Err(self.missing("expected non-function type")),
            };
        };
        let ty = match word {
            "tensor" => return self.remembered_type(Self::tensor_type),
            "memref" => return self.remembered_type(Self::memref_type),
            "vector" => return self.remembered_type(Self::vector_type),
            "complex" => return self.compound_type(Self::complex_type),
            "tuple" => return self.compound_type(Self::tuple_type),
            "index" => Type::index(),
            "none" => Type::none(),
            _ => self.number_type(word)?,
        };
        self.advance(word.len());
        Ok(ty)
    }

    /// Reads one or more types, with commas between.
    pub fn types(&mut self) -> Result<Vec<Type>> {
        let mut types = vec![self.ty()?];
        while self.eat(",") {
            types.push(self.ty()?);
        }
        Ok(types)
    }

    /// Reads what follows `->`: one type, or any number in parentheses.
    pub fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.at("(") { self.list("(", ")", Self::ty) } else { Ok(vec![self.ty()?]) }
    }

    /// Reads `4x?x`, or nothing.
    pub fn dimensions(&mut self) -> Result<Vec<i64>> {
        let mut shape = Vec::new();
        while matches!(self.peek(), b'0'..=b'9' | b'?') {
            shape.push(self.size()?);
            self.end_dimension(shape.len())?;
        }
        Ok(shape)
    }

    fn number_type(&self, word: &str) -> Result<Type> {
        if let Some((signedness, digits)) = split_integer_type(word) {
            let width = digits.parse().ok().filter(|&width| width <= MAX_INTEGER_WIDTH);
            let too_wide = || self.error(format!("integer bitwidth is limited to {MAX_INTEGER_WIDTH} bits"));
            return Ok(Type::integer(width.ok_or_else(too_wide)?, signedness));
        }
        FloatKind::from_name(word).map(Type::float).ok_or_else(|| {
            let error = self.missing("expected non-function type");
            match closest(word, TYPE_WORDS.into_iter().chain(["f16", "bf16", "f32", "f64"])) {
                Some(near) => error.help(format!("did you mean '{near}'?")),
                None => error,
            }
        })
    }

    fn compound_type(&mut self, parse: fn(&mut Self) -> Result<Type>) -> Result<Type> {
        let start = self.position;
        let ty = self.nested(parse)?;
        self.check_extent(start, ty.extent())?;
        Ok(ty)
    }

    /// Reads a type that ends in `>`, unless the same text has been read before.
    fn remembered_type(&mut self, parse: fn(&mut Self) -> Result<Type>) -> Result<Type> {
        let (start, mut open) = (self.position, 0);
        // This is only a guess at the end. A text is remembered only if the type did end there.
        let last = self.rest().iter().take(256).position(|&byte| {
            open += i32::from(byte == b'<') - i32::from(byte == b'>');
            byte == b'>' && open == 0
        });
        let spelling = last.map_or("", |last| &self.text[start..=start + last]);
        if let Some(&ty) = self.known_types.get(spelling) {
            self.recent_types[self.recent_place()] = Some((spelling, ty));
            self.advance(spelling.len());
            return Ok(ty);
        }
        let ty = self.compound_type(parse)?;
        // What aliases make large is read again, so that each use counts.
        if self.previous_end == start + spelling.len() && ty.extent().size <= 256 {
            self.known_types.insert(spelling, ty);
        }
        Ok(ty)
    }

    fn function_type(&mut self) -> Result<Type> {
        let inputs = self.list("(", ")", Self::ty)?;
        self.expect_in("->", "function type")?;
        Ok(Type::function(&inputs, &self.result_types()?))
    }

    pub(super) fn expect_in(&mut self, token: &str, context: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.missing(format!("expected '{token}' in {context}"))) }
    }

    /// Reads a keyword and the `<` after it.
    pub(super) fn open(&mut self, context: &str) -> Result<()> {
        self.keyword()?;
        self.expect_in("<", context)
    }

    fn element_type(&mut self, valid: impl Fn(Type) -> bool, message: &str) -> Result<Type> {
        let loc = self.loc();
        Some(self.ty()?).filter(|&ty| valid(ty)).ok_or_else(|| Diagnostic::error(loc, message))
    }

    fn complex_type(&mut self) -> Result<Type> {
        self.open("complex type")?;
        let element = self.element_type(|ty| ty.bit_width().is_some(), "invalid element type for complex")?;
        self.expect_in(">", "complex type")?;
        Ok(Type::complex(element))
    }

    fn tuple_type(&mut self) -> Result<Type> {
        self.keyword()?;
        Ok(Type::tuple(&self.list("<", ">", Self::ty)?))
    }

    fn size(&mut self) -> Result<i64> {
        if self.eat("?") {
            return Ok(DYNAMIC);
        }
        let loc = self.loc();
        self.take(self.run(0, |byte| byte.is_ascii_digit()))
            .parse()
            .map_err(|_| Diagnostic::error(loc, "invalid dimension"))
    }

    /// Reads the `x` after dimension number `rank`.
    fn end_dimension(&mut self, rank: usize) -> Result<()> {
        if rank > MAX_RANK {
            return Err(self.error(format!("rank is greater than the limit of {MAX_RANK}")));
        }
        if self.peek() != b'x' {
            return Err(self.missing("expected 'x' in dimension list"));
        }
        self.advance(1);
        Ok(())
    }

    /// Reads `4x?x`, or `*x`, which is no shape.
    fn shape(&mut self) -> Result<Option<Vec<i64>>> {
        if self.eat("*") { self.end_dimension(0).map(|()| None) } else { self.dimensions().map(Some) }
    }

    fn vector_type(&mut self) -> Result<Type> {
        let loc = self.loc();
        self.open("vector type")?;
        let (mut shape, mut scalable) = (Vec::new(), Vec::new());
        while matches!(self.peek(), b'0'..=b'9' | b'[') {
            let bracketed = self.eat("[");
            shape.push(self.size()?);
            if bracketed && !self.eat("]") {
                return Err(self.missing("missing ']' closing scalable dimension"));
            }
            scalable.push(bracketed);
            self.end_dimension(shape.len())?;
        }
        let element = self.element_type(is_scalar, "vector elements must be int/index/float type")?;
        self.expect_in(">", "vector type")?;
        if shape.iter().any(|&size| size <= 0) {
            return Err(Diagnostic::error(loc, "vector types must have positive constant sizes"));
        }
        Ok(Type::scalable_vector(&shape, &scalable, element))
    }

    fn tensor_type(&mut self) -> Result<Type> {
        self.open("tensor type")?;
        let shape = self.shape()?;
        let element = self.element_type(is_tensor_element, "invalid tensor element type")?;
        let encoding = if self.eat(",") && !self.at(">") { Some(self.attr()?) } else { None };
        if let (Some(shape), Some(item)) = (&shape, encoding.and_then(Attr::as_dialect))
            && let Some(check) = DialectSyntax::find(b'#', item.name.as_str()).and_then(|it| it.check_encoding)
        {
            check(item.params, shape, element).map_err(|fault| self.error(fault))?;
        }
        self.expect_in(">", "tensor type")?;
        match (shape, encoding) {
            (Some(shape), _) => Ok(Type::encoded_tensor(&shape, element, encoding)),
            (None, None) => Ok(Type::unranked_tensor(element)),
            (None, Some(_)) => Err(self.error("cannot apply encoding to unranked tensor")),
        }
    }

    fn memref_type(&mut self) -> Result<Type> {
        let loc = self.loc();
        self.open("memref type")?;
        let shape = self.shape()?;
        let element = self.element_type(|ty| is_tensor_element(ty) || ty.is_memref(), "invalid memref element type")?;
        let (mut layout, mut space) = (None, None);
        while self.eat(",") {
            let attr = self.attr()?;
            match (layout_rank(attr), space) {
                (None, None) => space = Some(attr),
                // Only its dialect knows whether an attribute is a layout. One that a memory space follows must be.
                (None, Some(first)) if first.as_dialect().is_some() && layout.is_none() && shape.is_some() => {
                    (layout, space) = (Some(first), Some(attr));
                }
                (None, Some(_)) => return Err(self.error("multiple memory spaces specified in memref type")),
                (Some(_), Some(_)) => return Err(self.error("expected memory space to be last in memref type")),
                (Some(_), None) if shape.is_none() => {
                    return Err(self.error("cannot have affine map for unranked memref type"));
                }
                (Some(_), None) => layout = Some(attr),
            }
        }
        if !self.eat(">") {
            return Err(self.missing("expected ',' or '>' in memref type"));
        }
        if space.is_some_and(|space| !is_memory_space(space)) {
            return Err(Diagnostic::error(loc, "unsupported memory space Attribute"));
        }
        let Some(shape) = shape else { return Ok(Type::unranked_memref(element, space)) };
        layout.map_or(Ok(()), |layout| check_layout(layout, shape.len(), loc))?;
        Ok(Type::memref(&shape, element, layout, space))
    }

    fn dialect_type(&mut self) -> Result<Type> {
        match self.alias_name() {
            Some(name) => {
                let ty = self.aliased(name, |p| &p.type_aliases)?;
                self.count_expansion(ty.extent()).map(|()| ty)
            }
            None => Ok(Type::intern(TypeKind::Dialect(self.dialect_item()?))),
        }
    }
}

/// The rank that `attr` is a layout for, if it is a layout.
fn layout_rank(attr: Attr) -> Option<usize> {
    attr.as_strided().map(|(strides, _)| strides.len()).or(attr.as_affine_map().map(|map| map.dims()))
}

fn check_layout(layout: Attr, rank: usize, loc: Loc) -> Result<()> {
    let message = match layout_rank(layout).filter(|&found| found != rank) {
        None => return Ok(()),
        Some(_) if layout.as_strided().is_some() => "expected the number of strides to match the rank".to_owned(),
        Some(found) => format!("memref layout mismatch between rank and affine map: {rank} != {found}"),
    };
    Err(Diagnostic::error(loc, message))
}

fn is_memory_space(attr: Attr) -> bool {
    use AttrKind::{Dialect, Dict, Int, Str, WideInt};
    matches!(attr.kind(), Int { .. } | WideInt { .. } | Str { .. } | Dict(_) | Dialect(_))
}
