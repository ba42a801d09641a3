//! Reading `loc(..)`.

use super::Parser;
use crate::intern::slice;
use crate::{Attr, AttrKind, Location, Result, Type};

impl Parser<'_> {
    /// Reads `loc(..)`.
    pub fn location(&mut self) -> Result<Attr> {
        self.expect("loc")?;
        self.parenthesized_location()
    }

    /// Passes over `loc(..)`, whose aliases need not be defined yet.
    pub fn skip_location(&mut self) -> Result<()> {
        self.expect("loc")?;
        self.expect("(")?;
        let mut open = 1usize;
        while open > 0 {
            match self.peek() {
                _ if self.at_end() => return Err(self.error("expected ')' in location")),
                b'"' => self.skip_string()?,
                byte => {
                    open = open + usize::from(byte == b'(') - usize::from(byte == b')');
                    self.advance(1);
                }
            }
        }
        Ok(())
    }

    fn parenthesized_location(&mut self) -> Result<Attr> {
        self.expect("(")?;
        let location = self.inner_location()?;
        self.expect(")").map(|()| location)
    }

    fn inner_location(&mut self) -> Result<Attr> {
        if self.peek() == b'#' {
            let alias = self.attr()?;
            return self.check(alias.as_location().is_some(), || "expected location attribute").map(|()| alias);
        }
        self.nested(Self::location_body).map(|location| Attr::new(AttrKind::Location(location)))
    }

    fn location_body(&mut self) -> Result<Location> {
        if self.eat("unknown") {
            Ok(Location::Unknown)
        } else if self.eat("callsite") {
            self.expect("(")?;
            let callee = self.inner_location()?;
            self.expect("at")?;
            let caller = self.inner_location()?;
            self.expect(")").map(|()| Location::CallSite { callee, caller })
        } else if self.eat("fused") {
            let metadata = if self.at("<") { Some(self.angled(Self::attr)?) } else { None };
            Ok(Location::Fused { metadata, parts: slice(&self.list("[", "]", Self::inner_location)?) })
        } else {
            self.check(self.peek() == b'"', || "expected location instance")?;
            let name = self.attr_of_type(Type::none())?;
            if self.eat(":") {
                return self.file_position(name);
            }
            let inner = if self.at("(") { Some(self.parenthesized_location()?) } else { None };
            Ok(Location::Name { name, inner: inner.filter(|&inner| inner != Attr::unknown_location()) })
        }
    }

    fn file_position(&mut self, file: Attr) -> Result<Location> {
        let number =
            |p: &mut Self| u32::try_from(p.integer()?).map_err(|_| p.error("expected a line or column number"));
        let line = number(self)?;
        let column = if self.eat(":") { number(self)? } else { 0 };
        let mut end = None;
        if self.eat("to") {
            let last_line = if self.at(":") { line } else { number(self)? };
            self.expect(":")?;
            end = Some((last_line, number(self)?)).filter(|&end| end != (line, column));
        }
        Ok(Location::File { file, line, column, end })
    }
}
