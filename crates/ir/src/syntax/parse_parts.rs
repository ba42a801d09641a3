//! The pieces from which an op's own parser is put together.

use super::{OpParser, Operand};
use crate::{Block, DYNAMIC, Diagnostic, Dict, Loc, OpState, Result, Type, Value};

/// An entry block argument that an op's custom form names ahead of the region.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Argument {
    /// Its name.
    pub name: Operand,
    /// Its type.
    pub ty: Type,
    /// The attributes written after the type.
    pub attrs: Dict,
    /// Where it is.
    pub loc: Loc,
}

impl Argument {
    /// An argument whose type is known from elsewhere.
    pub fn new(name: Operand, ty: Type) -> Self {
        Argument { name, ty, attrs: Dict::empty(), loc: name.loc() }
    }
}

impl OpParser<'_> {
    /// Whether a `%name` comes next.
    #[inline]
    pub fn at_operand(&self) -> bool {
        self.peek() == b'%'
    }

    /// Reads a `%name` that is being defined.
    #[inline]
    pub fn value_name(&mut self) -> Result<Operand> {
        let offset = self.offset() as u32;
        Ok(Operand { offset, length: self.skip_name(b'%')? as u32, number: 0 })
    }

    /// Reads `%name` or `%name#2`.
    #[inline]
    pub fn operand(&mut self) -> Result<Operand> {
        let name = self.value_name()?;
        Ok(Operand { number: self.result_number()?.unwrap_or(0), ..name })
    }

    /// Reads any number of operands, with commas between. A comma before something else is left.
    pub fn operands(&mut self) -> Result<Vec<Operand>> {
        let mut operands = Vec::new();
        self.each_operand(|operand| operands.push(operand)).map(|()| operands)
    }

    pub(crate) fn each_operand(&mut self, mut take: impl FnMut(Operand)) -> Result<()> {
        while self.at_operand() {
            take(self.operand()?);
            let comma = self.offset();
            if !(self.eat(",") && self.at_operand()) {
                self.rewind(comma);
                break;
            }
        }
        Ok(())
    }

    /// Reads operands between brackets.
    pub fn operands_in(&mut self, open: &str, close: &str) -> Result<Vec<Operand>> {
        self.delimited(open, close, Self::operand)
    }

    /// Reads `open item, item close`.
    pub fn delimited<T>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.error(format!("expected ',' or '{close}'")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The value that `operand` names, which must be of type `ty`.
    #[inline]
    pub fn resolve(&mut self, operand: Operand, ty: Type) -> Result<Value> {
        self.scopes.resolve(&mut self.ir, operand, ty)
    }

    /// The values that `operands` name, all of type `ty`.
    pub fn resolve_all(&mut self, operands: &[Operand], ty: Type) -> Result<Vec<Value>> {
        operands.iter().map(|&operand| self.resolve(operand, ty)).collect()
    }

    /// The values that `operands` name, each of its type in `types`.
    pub fn resolve_each(&mut self, operands: &[Operand], types: &[Type]) -> Result<Vec<Value>> {
        if operands.len() != types.len() {
            let message = format!(
                "number of operands and types do not match: got {} operands and {} types",
                operands.len(),
                types.len()
            );
            return Err(Diagnostic::error(operands.first().map_or(self.loc(), |first| first.loc()), message));
        }
        operands.iter().zip(types).map(|(&operand, &ty)| self.resolve(operand, ty)).collect()
    }

    /// Reads `%a, %b : t, u`, or nothing.
    pub fn typed_operands(&mut self) -> Result<Vec<Value>> {
        let operands = self.operands()?;
        if operands.is_empty() {
            return Ok(Vec::new());
        }
        self.expect(":")?;
        let types = self.types()?;
        self.resolve_each(&operands, &types)
    }

    /// Reads `[%i, 4]`: the operands, and the whole list with [`DYNAMIC`] where an operand stands.
    pub fn index_list(&mut self, open: &str, close: &str) -> Result<(Vec<Operand>, Vec<i64>)> {
        let mut operands = Vec::new();
        let statics = self.delimited(open, close, |p| {
            if !p.at_operand() {
                return p.integer();
            }
            operands.push(p.operand()?);
            Ok(DYNAMIC)
        })?;
        Ok((operands, statics))
    }

    /// Reads `(%a = %x, %b = %y)`: the names being defined, and their initial values.
    pub fn assignments(&mut self) -> Result<(Vec<Operand>, Vec<Operand>)> {
        let pairs = self.delimited("(", ")", |p| {
            let name = p.value_name()?;
            p.expect("=")?;
            Ok((name, p.operand()?))
        })?;
        Ok(pairs.into_iter().unzip())
    }

    /// Reads `%name: type`, then attributes if they are allowed, then a location if there is one.
    pub fn typed_argument(&mut self, allow_attrs: bool) -> Result<Argument> {
        let name = self.value_name()?;
        self.expect(":")?;
        let ty = self.ty()?;
        let attrs = if allow_attrs && self.at("{") { self.dict()? } else { Dict::empty() };
        Ok(Argument { name, ty, attrs, loc: self.trailing_location(name.loc())? })
    }

    /// Reads `^name`.
    pub fn successor(&mut self) -> Result<Block> {
        let loc = self.loc();
        let name = self.sigil_name(b'^')?;
        Ok(self.scopes.block(&mut self.ir, name, loc))
    }

    /// Reads `{a = 1}` into `state`, if it is there.
    #[inline]
    pub fn attr_dict(&mut self, state: &mut OpState) -> Result<()> {
        if self.peek() == b'{' && !self.at("{-#") {
            state.add_attrs(self.dict()?);
        }
        Ok(())
    }

    /// Reads `attributes {a = 1}` into `state`, if it is there.
    pub fn attr_dict_with_keyword(&mut self, state: &mut OpState) -> Result<()> {
        if self.eat("attributes") {
            state.add_attrs(self.dict()?);
        }
        Ok(())
    }

    /// Reads `(inputs) -> results`.
    pub fn function_type(&mut self) -> Result<(&'static [Type], &'static [Type])> {
        let loc = self.loc();
        self.ty()?.signature().ok_or_else(|| Diagnostic::error(loc, "expected function type"))
    }

    /// Reads `-> t` or `-> (t, u)`, if it is there.
    pub fn arrow_types(&mut self) -> Result<Vec<Type>> {
        if self.eat("->") { self.result_types() } else { Ok(Vec::new()) }
    }
}
