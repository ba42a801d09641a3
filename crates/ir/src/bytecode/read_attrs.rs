//! Decoding the builtin attributes.

use super::codes::attr;
use super::cursor::Cursor;
use super::read_types::Decoder;
use crate::attr::blob::Blob;
use crate::intern::Extent;
use crate::limits::MAX_CONSTANT_WIDTH;
use crate::text::names::name_of;
use crate::text::parse_dense::check_sparse;
use crate::{Attr, AttrKind, Dense, Dict, Ident, Location, Result, Type};

impl<'a> Decoder<'a> {
    pub(super) fn builtin_attr(&mut self, c: &mut Cursor<'a>) -> Result<Attr> {
        let code = c.number()?;
        Ok(match code {
            attr::ARRAY => Attr::array(&c.list(|c| self.attr(c))?),
            attr::DICT => Attr::dict(self.dict(c)?),
            attr::STRING => Attr::byte_string(self.string(c)?, None),
            attr::TYPED_STRING => Attr::byte_string(self.string(c)?, Some(self.ty(c)?)),
            attr::SYMBOL => Attr::symbol_path(&[self.name(c)?]),
            attr::NESTED_SYMBOL => {
                let outer = self.name(c)?;
                let inner = c.list(|c| self.attr_as(c, "a symbol", Attr::as_symbol))?;
                Attr::symbol_path(&[&[outer][..], &inner].concat())
            }
            attr::TYPE => Attr::of_type(self.ty(c)?),
            attr::UNIT => Attr::unit(),
            attr::INT => self.number(c, Type::is_int_or_index)?,
            attr::FLOAT => self.number(c, Type::is_float)?,
            attr::CALL_SITE => Location::CallSite { callee: self.location(c)?, caller: self.location(c)? }.into(),
            attr::FILE_POINT | attr::FILE_RANGE => self.file_location(c, code)?,
            attr::FUSED => Attr::fused_location(&c.list(|c| self.location(c))?, None),
            attr::FUSED_WITH_METADATA => Attr::fused_location(&c.list(|c| self.location(c))?, Some(self.attr(c)?)),
            attr::NAME => Location::Name { name: self.string_attr(c)?, child: self.location(c)? }.into(),
            attr::UNKNOWN => Attr::unknown_location(),
            attr::DENSE_RESOURCE => {
                let ty = self.type_that(c, "a shaped type", Type::is_shaped)?;
                Attr::dense_resource(c.entry(&self.tables.resource_names, "resource")?.as_str(), ty)
            }
            attr::DENSE_ARRAY => self.dense_array(c)?,
            attr::DENSE => {
                let ty = self.constant_type(c)?;
                let dense = Dense::from_packed(ty, Blob::raw(self.source, c.blob()?.range()));
                dense.ok_or_else(|| c.damaged(format_args!("a constant has the wrong size for '{ty}'")))?.into()
            }
            attr::DENSE_STRINGS => self.dense_strings(c)?,
            attr::SPARSE => {
                let ty = self.constant_type(c)?;
                let has_indices = |attr: Attr| attr.as_dense().filter(|it| it.ty().element() == Type::i64());
                let indices = self.attr_as(c, "indices", has_indices)?;
                let values =
                    self.attr_as(c, "values", |it| it.as_dense().filter(|it| it.ty().element() == ty.element()))?;
                // A splat may stand for more indices than can be checked.
                self.spend(Extent::flat(indices.len().saturating_mul(8)), true)?;
                check_sparse(indices, values, ty).map_err(|problem| c.damaged(problem))?;
                Attr::intern(AttrKind::Sparse { indices, values, ty })
            }
            attr::DISTINCT => Attr::distinct(self.attr(c)?),
            _ => return Err(c.damaged(format_args!("there is no builtin attribute number {code}"))),
        })
    }

    /// What `get` makes of the next attribute, which is to be `what`.
    pub(super) fn attr_as<T>(&mut self, c: &mut Cursor, what: &str, get: impl FnOnce(Attr) -> Option<T>) -> Result<T> {
        get(self.attr(c)?).ok_or_else(|| c.damaged(format_args!("expected {what}")))
    }

    fn type_that(&mut self, c: &mut Cursor, what: &str, test: impl FnOnce(Type) -> bool) -> Result<Type> {
        Some(self.ty(c)?).filter(|&ty| test(ty)).ok_or_else(|| c.damaged(format_args!("expected {what}")))
    }

    fn constant_type(&mut self, c: &mut Cursor) -> Result<Type> {
        let is_narrow =
            |element: Type| element.complex_part().unwrap_or(element).constant_width() <= MAX_CONSTANT_WIDTH;
        self.type_that(c, "the type of a constant", |ty| ty.has_static_shape() && is_narrow(ty.element()))
    }

    pub(super) fn location(&mut self, c: &mut Cursor) -> Result<Attr> {
        self.attr_as(c, "a location", |attr| attr.as_location().map(|_| attr))
    }

    fn string(&mut self, c: &mut Cursor) -> Result<&'a [u8]> {
        let string = *c.entry(&self.tables.strings, "string")?;
        self.spend(Extent::flat(string.len()), true).map(|()| string)
    }

    fn string_attr(&mut self, c: &mut Cursor) -> Result<Attr> {
        self.attr_as(c, "a string", |attr| attr.as_bytes().filter(|_| attr.ty().is_none()).map(|_| attr))
    }

    fn name(&mut self, c: &mut Cursor) -> Result<Ident> {
        self.attr_as(c, "a name", |attr| Some(Ident::new(&name_of(attr.as_bytes()?))))
    }

    fn dict(&mut self, c: &mut Cursor) -> Result<Dict> {
        let entries = c.list(|c| Ok((self.name(c)?, self.attr(c)?)))?;
        let has_names = entries.iter().all(|(name, _)| !name.as_str().is_empty());
        if has_names { Ok(Dict::new(entries)) } else { Err(c.damaged("an attribute has no name")) }
    }

    /// An integer or a float, whose bits come as one byte, one number or a list of words, by its width.
    fn number(&mut self, c: &mut Cursor, is_of_kind: fn(Type) -> bool) -> Result<Attr> {
        let ty = self
            .type_that(c, "the type of a number", |ty| is_of_kind(ty) && ty.constant_width() <= MAX_CONSTANT_WIDTH)?;
        let mut bytes = match ty.constant_width() {
            ..=8 => vec![c.byte()?],
            9..=64 => c.signed()?.to_le_bytes().to_vec(),
            _ => c.list(Cursor::signed)?.into_iter().flat_map(i64::to_le_bytes).collect(),
        };
        bytes.resize(ty.constant_width().div_ceil(8) as usize, 0);
        Ok(Attr::unpack(ty, &bytes))
    }

    fn file_location(&mut self, c: &mut Cursor, code: u64) -> Result<Attr> {
        let file = self.string_attr(c)?;
        let coordinate = |c: &mut Cursor| c.number().map(|number| number as u32);
        let numbers = if code == attr::FILE_POINT { vec![coordinate(c)?, coordinate(c)?] } else { c.list(coordinate)? };
        let (start, end) = match numbers[..] {
            [] => ((0, 0), (0, 0)),
            [line] => ((line, 0), (line, 0)),
            [line, column] => ((line, column), (line, column)),
            [line, column, end_column] => ((line, column), (line, end_column)),
            [line, column, end_line, end_column] => ((line, column), (end_line, end_column)),
            _ => return Err(c.damaged("a location has more than four numbers")),
        };
        Ok(Location::File { file, start, end }.into())
    }

    fn dense_array(&mut self, c: &mut Cursor) -> Result<Attr> {
        let is_whole_bytes =
            |width: u32| width == 1 || (width.is_multiple_of(8) && (8..=MAX_CONSTANT_WIDTH).contains(&width));
        let is_element = |ty: Type| (ty.is_integer() || ty.is_float()) && is_whole_bytes(ty.constant_width());
        let element = self.type_that(c, "the element type of an array", is_element)?;
        let (count, bytes) = (c.number()?, c.blob()?.rest());
        let stride = element.constant_width().div_ceil(8) as usize;
        if count.checked_mul(stride as u64) != Some(bytes.len() as u64) {
            return Err(c.damaged("an array has the wrong size"));
        }
        Ok(Attr::dense_array(element, &bytes.chunks(stride).map(|it| Attr::unpack(element, it)).collect::<Vec<_>>()))
    }

    fn dense_strings(&mut self, c: &mut Cursor) -> Result<Attr> {
        let ty = self
            .type_that(c, "a type for strings", |ty| ty.has_static_shape() && Dense::stride(ty.element()).is_none())?;
        let is_splat = c.number()? != 0;
        let count = c.fitting(if is_splat { 1 } else { ty.element_count().unwrap_or(u64::MAX) })?;
        let strings = (0..count).map(|_| Ok(Attr::byte_string(self.string(c)?, None))).collect::<Result<Vec<_>>>()?;
        Ok(Attr::dense(ty, &strings))
    }
}
