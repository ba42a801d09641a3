//! Reading what starts with `#` or `!`: aliases, and the types and attributes of dialects.

use hashbrown::HashMap;

use super::lexer::starts_word;
use super::opaque::starts_a_word;
use super::parser::too_large;
use super::{Parser, Printer};
use crate::limits::MAX_ALIAS_EXPANSION;
use crate::{Diagnostic, DialectItem, DialectSyntax, Ident, Loc, Result, closest};

impl<'a> Parser<'a> {
    /// Reads `#name = attribute` or `!name = type`.
    pub fn alias_definition(&mut self) -> Result<()> {
        let (loc, is_type) = (self.loc(), self.peek() == b'!');
        let name = self.sigil_name(if is_type { b'!' } else { b'#' })?;
        let what = if is_type { "type" } else { "attribute" };
        if if is_type { self.type_aliases.contains_key(name) } else { self.attr_aliases.contains_key(name) } {
            return Err(Diagnostic::error(loc, format!("redefinition of {what} alias id '{name}'")));
        }
        if name.contains('.') {
            return Err(Diagnostic::error(
                loc,
                format!("{what} names with a '.' are reserved for dialect-defined names"),
            ));
        }
        if !self.eat("=") {
            return Err(self.missing(format!("expected '=' in {what} alias definition")));
        }
        if is_type {
            let ty = self.ty()?;
            self.type_aliases.insert(name, ty);
        } else {
            let attr = self.attr()?;
            self.attr_aliases.insert(name, attr);
        }
        Ok(())
    }

    /// The name after the sigil that comes next, if it is that of an alias.
    pub(super) fn alias_name(&self) -> Option<&'a str> {
        let name = self.peek_suffix();
        (!name.is_empty() && !name.contains('.') && self.byte(1 + name.len()) != b'<').then_some(name)
    }

    /// Moves past the alias `name`, and gives what it stands for in `table`.
    pub(super) fn aliased<T: Copy>(&mut self, name: &str, table: fn(&Self) -> &HashMap<&'a str, T>) -> Result<T> {
        let Some(&value) = table(self).get(name) else {
            let error = self.error(format!("undefined symbol alias id '{name}'"));
            return Err(match closest(name, table(self).keys().copied()) {
                Some(near) => error.help(format!("did you mean '{}{near}'?", char::from(self.peek()))),
                None => error,
            });
        };
        self.advance(1 + name.len());
        Ok(value)
    }

    /// Reads `#dialect.mnemonic<..>` or `#dialect<mnemonic ..>`, or the same with `!`.
    pub(super) fn dialect_item(&mut self) -> Result<DialectItem> {
        let (loc, sigil) = (self.loc(), self.peek());
        let name = self.sigil_name(sigil)?;
        let has_body = self.peek() == b'<' && self.previous_end == self.position;
        if let Some(syntax) = DialectSyntax::find(sigil, name) {
            return Ok(DialectItem::new(name, &(syntax.parse)(self)?));
        }
        let (dialect, mnemonic) = name.split_once('.').unwrap_or((name, ""));
        if !dialect.bytes().next().is_some_and(starts_word) || dialect.contains('-') {
            return Err(Diagnostic::error(loc, format!("invalid dialect namespace '{dialect}'")));
        }
        if name != dialect {
            let body = if has_body { self.opaque_body()? } else { String::new() };
            return Ok(opaque(name, &format!("{mnemonic}{body}")));
        }
        let body_start = self.position;
        self.expect("<")?;
        let name = self.peek_keyword().map_or(dialect.to_owned(), |mnemonic| format!("{dialect}.{mnemonic}"));
        if let Some(syntax) = DialectSyntax::find(sigil, &name) {
            self.keyword()?;
            let params = (syntax.parse)(self)?;
            self.expect(">")?;
            return Ok(DialectItem::new(&name, &params));
        }
        self.rewind(body_start);
        let body = self.opaque_body()?;
        Ok(opaque(&name, &body[1..body.len() - 1]))
    }

    /// Reads from `<` to its `>`, and gives that text with each alias replaced by what it stands for.
    fn opaque_body(&mut self) -> Result<String> {
        let start = self.position;
        let (mut text, mut copied, mut closers) = (String::new(), start, Vec::new());
        loop {
            let mut length = 1;
            match self.peek() {
                _ if self.at_end() => return Err(unbalanced(start, b'<')),
                b'<' => closers.push(b'>'),
                b'[' => closers.push(b']'),
                b'(' => closers.push(b')'),
                b'{' => closers.push(b'}'),
                b'-' if self.byte(1) == b'>' => length = 2,
                // The comparisons of an integer set are no brackets.
                b'>' if self.byte(1) == b'=' && closers.last() == Some(&b')') => {}
                byte @ (b'>' | b']' | b')' | b'}') if closers.pop() != Some(byte) => {
                    return Err(unbalanced(self.position, byte));
                }
                b'"' => length = self.string_end(self.position)? - self.position,
                b'd' if self.at_distinct() => {
                    text.push_str(&self.text[copied..self.position]);
                    let attr = self.distinct_attr()?;
                    text.push_str(&Printer::embedded(|p| p.attr(attr)));
                    (copied, length) = (self.previous_end, 0);
                }
                b'#' | b'!' => {
                    if let Some((name, expansion)) =
                        self.alias_name().and_then(|name| Some((name, self.expansion(name)?)))
                    {
                        length += name.len();
                        text.extend([&self.text[copied..self.position], &expansion]);
                        copied = self.position + length;
                        if text.len() > MAX_ALIAS_EXPANSION + (copied - start) {
                            return Err(too_large(self.loc()));
                        }
                    }
                }
                _ => {}
            }
            self.position += length;
            if closers.is_empty() {
                text.push_str(&self.text[copied..self.position]);
                self.advance(0);
                return Ok(text);
            }
        }
    }

    /// Whether `distinct[0]<`, with any number, comes next.
    fn at_distinct(&self) -> bool {
        let rest =
            self.text[self.position..].strip_prefix("distinct[").filter(|_| starts_a_word(self.text, self.position));
        rest.is_some_and(|rest| {
            rest.starts_with(|c: char| c.is_ascii_digit())
                && rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with("]<")
        })
    }

    /// The text of what the alias that comes next stands for.
    fn expansion(&self, name: &str) -> Option<String> {
        match self.peek() {
            b'!' => self.type_aliases.get(name).map(|&ty| Printer::embedded(|p| p.ty(ty))),
            _ => self.attr_aliases.get(name).map(|&attr| Printer::embedded(|p| p.attr(attr))),
        }
    }
}

fn opaque(name: &str, text: &str) -> DialectItem {
    DialectItem { name: Ident::new(name), params: &[], text: Some(Ident::new(text)), ty: None }
}

fn unbalanced(offset: usize, bracket: u8) -> Diagnostic {
    Diagnostic::error(Loc::of(offset), format!("unbalanced '{}' character in pretty dialect name", char::from(bracket)))
}
