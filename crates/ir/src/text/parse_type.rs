//! Reading types.

use super::Parser;
use crate::limits::{MAX_INTEGER_WIDTH, MAX_RANK};
use crate::{Attr, AttrKind, DYNAMIC, Diagnostic, FloatKind, Result, Signedness, Source, Type, TypeKind};

impl Type {
    /// Reads a type that is all of `text`.
    pub fn parse(text: &str) -> Result<Type> {
        Parser::new(&Source::new("<type>", text.into())).whole(Parser::ty)
    }
}

fn integer_name(word: &str) -> Option<(Signedness, &str)> {
    let (prefix, digits) = word.split_once('i')?;
    let signedness = match prefix {
        "" => Signedness::Signless,
        "s" => Signedness::Signed,
        "u" => Signedness::Unsigned,
        _ => return None,
    };
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some((signedness, digits))
}

impl<'a> Parser<'a> {
    pub(super) fn whole<T>(mut self, read: fn(&mut Self) -> Result<T>) -> Result<T> {
        let value = read(&mut self)?;
        self.check(self.at_end(), || "unexpected text at the end").map(|()| value)
    }

    /// Whether a type comes next.
    pub fn at_type(&self) -> bool {
        let names_type = |word| {
            matches!(word, "tensor" | "memref" | "vector" | "index" | "complex" | "tuple" | "none")
                || integer_name(word).is_some()
                || FloatKind::from_name(word).is_some()
        };
        matches!(self.peek(), b'(' | b'!') || self.peek_keyword().is_some_and(names_type)
    }

    /// Reads a type.
    pub fn ty(&mut self) -> Result<Type> {
        let Some(word) = self.peek_keyword() else {
            return match self.peek() {
                b'(' => self.nested(Self::function_type),
                b'!' => self.nested(Self::dialect_type),
                _ => Err(self.error("expected non-function type")),
            };
        };
        let ty = match word {
            "index" => Type::index(),
            "f32" => Type::f32(),
            "i32" => Type::i32(),
            "i64" => Type::i64(),
            "i1" => Type::i1(),
            "none" => Type::none(),
            "tensor" | "memref" | "vector" | "complex" | "tuple" => return self.cached_compound(word),
            _ => match integer_name(word) {
                Some((signedness, digits)) => {
                    let width = digits.parse().ok().filter(|&width| width <= MAX_INTEGER_WIDTH);
                    Type::integer(
                        width.ok_or_else(|| {
                            self.error(format!("integer bitwidth is limited to {MAX_INTEGER_WIDTH} bits"))
                        })?,
                        signedness,
                    )
                }
                None => {
                    Type::float(FloatKind::from_name(word).ok_or_else(|| self.error("expected non-function type"))?)
                }
            },
        };
        self.advance(word.len());
        Ok(ty)
    }

    /// Most types of a module are repeats, and finding one by its text is much quicker than reading it.
    fn cached_compound(&mut self, word: &'a str) -> Result<Type> {
        let mut open = 0;
        let closes = |&byte: &u8| {
            open += i32::from(byte == b'<') - i32::from(byte == b'>');
            byte == b'>' && open == 0
        };
        let length = self.rest().iter().take(if self.depth == 0 { 200 } else { 0 }).position(closes);
        let key = length.map(|length| &self.text[self.at..=self.at + length]);
        if let Some((key, &ty)) = key.and_then(|key| self.known_types.get_key_value(key)) {
            self.advance(key.len());
            return Ok(ty);
        }
        let start = self.at;
        let ty = self.nested(|p| p.compound(word))?;
        let end = self.at + 1;
        self.expect(">")?;
        if let Some(key) = key.filter(|key| key.len() == end - start) {
            self.known_types.insert(key, ty);
        }
        Ok(ty)
    }

    /// Reads `word<..`, up to the closing bracket.
    fn compound(&mut self, word: &str) -> Result<Type> {
        self.advance(word.len());
        self.expect("<")?;
        match word {
            "tuple" => Ok(Type::tuple(&if self.at(">") { Vec::new() } else { self.types()? })),
            "complex" => {
                Ok(Type::complex(self.element("invalid element type for complex", |ty| ty.bit_width().is_some())?))
            }
            "vector" => self.vector(),
            _ => {
                let shape = if self.eat("*") { self.times().map(|()| None)? } else { Some(self.dimensions()?) };
                if word == "tensor" { self.tensor(shape) } else { self.memref(shape) }
            }
        }
    }

    fn element(&mut self, problem: &str, fits: fn(Type) -> bool) -> Result<Type> {
        let (loc, ty) = (self.loc(), self.ty()?);
        if fits(ty) { Ok(ty) } else { Err(Diagnostic::error(loc, problem)) }
    }

    fn times(&mut self) -> Result<()> {
        self.check(self.peek() == b'x', || "expected 'x' in dimension list").map(|()| self.advance(1))
    }

    fn size(&mut self) -> Result<i64> {
        let size = self.take(self.run(0, |byte| byte.is_ascii_digit())).parse();
        size.map_err(|_| self.error("invalid dimension"))
    }

    fn check_rank(&self, rank: usize) -> Result<()> {
        self.check(rank <= MAX_RANK, || format!("the rank is above the limit of {MAX_RANK}"))
    }

    /// Reads `4x?x`, or nothing.
    pub fn dimensions(&mut self) -> Result<Vec<i64>> {
        let mut shape = Vec::new();
        while self.peek() == b'?' || self.peek().is_ascii_digit() {
            shape.push(if self.eat("?") { DYNAMIC } else { self.size()? });
            self.times()?;
            self.check_rank(shape.len())?;
        }
        Ok(shape)
    }

    fn vector(&mut self) -> Result<Type> {
        let (mut shape, mut scalable) = (Vec::new(), Vec::new());
        while self.peek() == b'[' || self.peek().is_ascii_digit() {
            let bracketed = self.eat("[");
            shape.push(self.size()?);
            scalable.push(bracketed);
            self.check(shape.last() != Some(&0), || "vector types must have positive constant sizes")?;
            self.expect(if bracketed { "]" } else { "" })?;
            self.times()?;
            self.check_rank(shape.len())?;
        }
        let fits = |ty: Type| ty.is_int_or_index() || ty.is_float() || ty.as_dialect().is_some();
        Ok(Type::scalable_vector(
            &shape,
            &scalable,
            self.element("vector elements must be int/index/float type", fits)?,
        ))
    }

    fn tensor(&mut self, shape: Option<Vec<i64>>) -> Result<Type> {
        let element = self.element("invalid tensor element type", is_storable)?;
        let Some(shape) = shape else { return Ok(Type::unranked_tensor(element)) };
        Ok(Type::encoded_tensor(&shape, element, if self.eat(",") { Some(self.attr()?) } else { None }))
    }

    fn memref(&mut self, shape: Option<Vec<i64>>) -> Result<Type> {
        let element = self.element("invalid memref element type", |ty| is_storable(ty) || ty.is_memref())?;
        let (mut layout, mut space): (Option<Attr>, Option<Attr>) = (None, None);
        while self.eat(",") {
            self.check(space.is_none(), || "expected memory space to be last in memref type")?;
            let attr = self.attr()?;
            let rank = match attr.kind() {
                AttrKind::Strided { strides, .. } => strides.len(),
                AttrKind::AffineMap(map) => map.dims(),
                AttrKind::Int { .. } | AttrKind::Str { .. } | AttrKind::Dict(_) | AttrKind::Dialect(_) => {
                    space = Some(attr);
                    continue;
                }
                _ => return Err(self.error("unsupported memory space Attribute")),
            };
            self.check(
                shape.as_ref().map(Vec::len) == Some(rank),
                || "memref layout mismatch between rank and layout",
            )?;
            layout = Some(attr);
        }
        Ok(shape.map_or_else(
            || Type::unranked_memref(element, space),
            |shape| Type::memref(&shape, element, layout, space),
        ))
    }

    fn function_type(&mut self) -> Result<Type> {
        let inputs = self.list("(", ")", Self::ty)?;
        self.expect("->")?;
        Ok(Type::function(&inputs, &self.result_types()?))
    }

    /// Reads one type or more, with commas between.
    pub fn types(&mut self) -> Result<Vec<Type>> {
        let mut types = vec![self.ty()?];
        while self.eat(",") {
            types.push(self.ty()?);
        }
        Ok(types)
    }

    /// Reads one type, or any number in parentheses.
    pub fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.at("(") { self.list("(", ")", Self::ty) } else { Ok(vec![self.ty()?]) }
    }
}

fn is_storable(ty: Type) -> bool {
    use TypeKind::{Complex, Dialect, Float, Index, Integer, Vector};
    matches!(ty.kind(), Integer { .. } | Index | Float(_) | Complex(_) | Vector { .. } | Dialect(_))
}
