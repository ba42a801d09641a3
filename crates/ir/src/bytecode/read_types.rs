//! Decoding entries when they are first asked for, within the limits of text; and the builtin types.

use std::sync::Arc;

use super::codes::ty;
use super::cursor::Cursor;
use super::tables::{Entry, Tables};
use crate::intern::Extent;
use crate::limits::{MAX_ALIAS_EXPANSION, MAX_INTEGER_WIDTH, MAX_NESTING, MAX_RANK, MAX_TOTAL_ALIAS_EXPANSION};
use crate::{Attr, Diagnostic, FloatKind, Loc, Result, Signedness, Source, Type, with_stack};

pub(super) struct Decoder<'a> {
    pub source: &'a Arc<Source>,
    pub tables: &'a Tables<'a>,
    types: Vec<Option<Type>>,
    attrs: Vec<Option<Attr>>,
    depth: usize,
    /// How many more parts the entries may expand to, over all their uses.
    allowance: usize,
    /// How many parts one may have.
    largest: usize,
}

impl<'a> Decoder<'a> {
    pub fn new(source: &'a Arc<Source>, tables: &'a Tables<'a>) -> Self {
        let length = source.bytecode().unwrap_or_default().len();
        Decoder {
            source,
            tables,
            types: vec![None; tables.types.len()],
            attrs: vec![None; tables.attrs.len()],
            depth: 0,
            allowance: MAX_TOTAL_ALIAS_EXPANSION + 256 * length,
            largest: MAX_ALIAS_EXPANSION + 2 * length,
        }
    }

    /// The type whose index comes next.
    pub fn ty(&mut self, cursor: &mut Cursor) -> Result<Type> {
        let index = cursor.number()?;
        self.type_at(cursor, index)
    }

    pub fn type_at(&mut self, cursor: &Cursor, index: u64) -> Result<Type> {
        let ty = match *cursor.pick(&self.types, index, "type")? {
            Some(known) => known,
            None => self.decode(self.tables.types[index as usize], "type", Type::parse, Self::builtin_type)?,
        };
        self.types[index as usize] = Some(ty);
        self.spend(ty.extent(), true).map(|()| ty)
    }

    /// The attribute whose index comes next.
    pub fn attr(&mut self, cursor: &mut Cursor) -> Result<Attr> {
        let index = cursor.number()?;
        self.attr_at(cursor, index)
    }

    pub fn attr_at(&mut self, cursor: &Cursor, index: u64) -> Result<Attr> {
        let attr = match *cursor.pick(&self.attrs, index, "attribute")? {
            Some(known) => known,
            None => self.decode(self.tables.attrs[index as usize], "attribute", Attr::parse, Self::builtin_attr)?,
        };
        self.attrs[index as usize] = Some(attr);
        // Locations are printed through aliases, so their uses cost nothing.
        self.spend(attr.extent(), attr.as_location().is_none()).map(|()| attr)
    }

    /// Refuses an entry that is past a limit, and counts its use if that `costs`.
    pub fn spend(&mut self, extent: Extent, costs: bool) -> Result<()> {
        let size = extent.size as usize;
        if extent.depth as usize > MAX_NESTING + 1 {
            return Err(too_deep());
        }
        let left = self.allowance.checked_sub(if costs { size } else { 0 }).filter(|_| size <= self.largest);
        let too_large =
            || Diagnostic::error(Loc::UNKNOWN, "the types and attributes of the bytecode expand beyond the limit");
        self.allowance = left.ok_or_else(too_large)?;
        Ok(())
    }

    fn decode<T>(
        &mut self,
        entry: Entry<'a>,
        what: &str,
        parse: fn(&str) -> Result<T>,
        builtin: fn(&mut Self, &mut Cursor<'a>) -> Result<T>,
    ) -> Result<T> {
        let mut contents = entry.contents;
        if !entry.is_encoded {
            let text = contents.rest().strip_suffix(&[0]).and_then(|text| std::str::from_utf8(text).ok());
            let text = text.ok_or_else(|| contents.damaged("expected text"))?;
            let shown = &text[..text.floor_char_boundary(200)];
            let unread = |cause| Diagnostic::error(Loc::UNKNOWN, format!("cannot read the {what} '{shown}': {cause}"));
            return parse(text).map_err(unread);
        }
        if entry.dialect != b"builtin" {
            let dialect = entry.dialect[..entry.dialect.len().min(80)].escape_ascii();
            let message = format!("one {what} of the bytecode has an encoding that only the '{dialect}' dialect knows");
            let cure = "write the module as text instead, with --mlir-print-op-generic and without --emit-bytecode";
            return Err(Diagnostic::error(Loc::UNKNOWN, message).help(cure));
        }
        // An entry that is a part of itself ends here too.
        if self.depth > MAX_NESTING {
            return Err(too_deep());
        }
        self.depth += 1;
        let decoded = with_stack(|| builtin(self, &mut contents))?;
        self.depth -= 1;
        contents.end("a type or attribute").map(|()| decoded)
    }

    fn builtin_type(&mut self, c: &mut Cursor<'a>) -> Result<Type> {
        let code = c.number()?;
        let has_first = matches!(code, ty::MEMREF_IN_SPACE | ty::ENCODED_TENSOR | ty::UNRANKED_MEMREF_IN_SPACE);
        // A memory space or an encoding comes before all else.
        let first = has_first.then(|| self.attr(c)).transpose()?;
        let decoded = match code {
            ty::INTEGER => return integer_type(c),
            ty::INDEX => return Ok(Type::index()),
            ty::NONE => return Ok(Type::none()),
            ty::BF16 => return Ok(Type::float(FloatKind::BF16)),
            ty::F16 => return Ok(Type::float(FloatKind::F16)),
            ty::F32 => return Ok(Type::f32()),
            ty::F64 => return Ok(Type::f64()),
            ty::F80 => return Ok(Type::float(FloatKind::F80)),
            ty::F128 => return Ok(Type::float(FloatKind::F128)),
            ty::FUNCTION => return Ok(Type::function(&c.list(|c| self.ty(c))?, &c.list(|c| self.ty(c))?)),
            ty::TUPLE => return Ok(Type::tuple(&c.list(|c| self.ty(c))?)),
            ty::COMPLEX => Type::complex(self.ty(c)?),
            ty::MEMREF | ty::MEMREF_IN_SPACE => Type::memref(&shape(c)?, self.ty(c)?, Some(self.attr(c)?), first),
            ty::TENSOR | ty::ENCODED_TENSOR => Type::encoded_tensor(&shape(c)?, self.ty(c)?, first),
            ty::UNRANKED_MEMREF | ty::UNRANKED_MEMREF_IN_SPACE => Type::unranked_memref(self.ty(c)?, first),
            ty::UNRANKED_TENSOR => Type::unranked_tensor(self.ty(c)?),
            ty::VECTOR => Type::vector(&shape(c)?, self.ty(c)?),
            ty::SCALABLE_VECTOR => {
                let scalable = c.list(|c| Ok(c.byte()? != 0))?;
                Type::scalable_vector(&shape(c)?, &scalable, self.ty(c)?)
            }
            _ => return Err(c.damaged(format_args!("there is no builtin type number {code}"))),
        };
        // The rules for shapes, elements and layouts stand once, in the parser of text.
        self.spend(decoded.extent(), true)?;
        let reread = Type::parse(&decoded.to_string()).map_err(|cause| c.damaged(cause))?;
        if reread.layout().is_some() == decoded.layout().is_some() {
            Ok(decoded)
        } else {
            Err(c.damaged("expected a layout"))
        }
    }
}

fn too_deep() -> Diagnostic {
    Diagnostic::error(Loc::UNKNOWN, format!("nesting in the bytecode is deeper than the limit of {MAX_NESTING} levels"))
}

fn shape(c: &mut Cursor) -> Result<Vec<i64>> {
    let shape = c.list(Cursor::signed)?;
    if shape.len() <= MAX_RANK {
        Ok(shape)
    } else {
        Err(c.damaged(format_args!("a rank is above the limit of {MAX_RANK}")))
    }
}

fn integer_type(c: &mut Cursor) -> Result<Type> {
    let both = c.number()?;
    let signedness =
        c.pick(&[Signedness::Signless, Signedness::Signed, Signedness::Unsigned], both & 3, "signedness")?;
    let width = u32::try_from(both >> 2).ok().filter(|&width| width <= MAX_INTEGER_WIDTH);
    Ok(Type::integer(width.ok_or_else(|| c.damaged("an integer type is too wide"))?, *signedness))
}
