//! Reading `loc(..)`.

use super::Parser;
use crate::{Attr, Diagnostic, Location, Result};

impl Parser<'_> {
    /// Reads `loc(..)`.
    pub fn location(&mut self) -> Result<Attr> {
        let start = self.position;
        self.expect("loc")?;
        self.expect_in("(", "location")?;
        let location = self.bare_location()?;
        self.expect_in(")", "location")?;
        self.check_extent(start, location.extent())?;
        Ok(location)
    }

    /// Moves past `loc(..)` without looking up the aliases in it.
    pub(crate) fn skip_location(&mut self) -> Result<()> {
        self.expect("loc")?;
        self.expect_in("(", "location")?;
        let (unclosed, mut open) = (self.previous_end, 1usize);
        while open > 0 {
            match self.peek() {
                _ if self.at_end() => {
                    self.previous_end = unclosed;
                    return Err(self.missing("expected ')' in location"));
                }
                b'"' => self.position = self.string_end(self.position)? - 1,
                b'(' => open += 1,
                b')' => open -= 1,
                _ => {}
            }
            self.advance(1);
        }
        Ok(())
    }

    fn bare_location(&mut self) -> Result<Attr> {
        self.nested(|p| match p.peek() {
            b'#' => p.location_alias(),
            b'"' => p.named_location(),
            _ if p.eat("unknown") => Ok(Attr::unknown_location()),
            _ if p.eat("callsite") => p.call_site(),
            _ if p.eat("fused") => p.fused(),
            _ => Err(p.missing("expected location instance")),
        })
    }

    fn location_alias(&mut self) -> Result<Attr> {
        let loc = self.loc();
        let attr = self.attr()?;
        if attr.as_location().is_none() {
            return Err(Diagnostic::error(loc, format!("expected location, but found '{attr}'")));
        }
        Ok(attr)
    }

    fn call_site(&mut self) -> Result<Attr> {
        self.expect_in("(", "callsite location")?;
        let callee = self.bare_location()?;
        self.expect_in("at", "callsite location")?;
        let caller = self.bare_location()?;
        self.expect_in(")", "callsite location")?;
        Ok(Location::CallSite { callee, caller }.into())
    }

    fn fused(&mut self) -> Result<Attr> {
        let metadata = if self.eat("<") { Some(self.attr()?) } else { None };
        if metadata.is_some() {
            self.expect_in(">", "fused location")?;
        }
        Ok(Attr::fused_location(&self.list("[", "]", Self::bare_location)?, metadata))
    }

    fn coordinate(&mut self, what: &str) -> Result<u32> {
        let loc = self.loc();
        let number = self.integer().ok().and_then(|number| number.try_into().ok());
        number.ok_or_else(|| Diagnostic::error(loc, format!("expected integer {what} number in FileLineColRange")))
    }

    /// Reads a location that starts with a string: a name, or a place in a file.
    fn named_location(&mut self) -> Result<Attr> {
        let name = Attr::byte_string(&self.byte_string()?, None);
        if self.eat("(") {
            let child = self.bare_location()?;
            self.expect_in(")", "name location")?;
            return Ok(Location::Name { name, child }.into());
        }
        if !self.eat(":") {
            return Ok(Location::Name { name, child: Attr::unknown_location() }.into());
        }
        let line = self.coordinate("line")?;
        let start = (line, if self.eat(":") { self.coordinate("column")? } else { 0 });
        let mut end = start;
        if self.eat("to") {
            end.0 = if self.at(":") { line } else { self.coordinate("line")? };
            self.expect(":")?;
            end.1 = self.coordinate("column")?;
        }
        Ok(Location::File { file: name, start, end }.into())
    }
}
