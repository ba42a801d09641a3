//! Reading what starts with `#` or `!`: aliases, and the attributes and types of dialects.

use super::Parser;
use super::cursor::continues_word;
use crate::limits::MAX_ALIAS_EXPANSION;
use crate::{Attr, AttrKind, Diagnostic, DialectItem, DialectSyntax, Ident, Result, Type, TypeKind};

#[derive(Clone, Copy)]
pub(super) struct Alias {
    /// A type is held as an attribute.
    pub(super) value: Attr,
    depth: usize,
    size: usize,
}

enum Named {
    Alias(Attr),
    Item(DialectItem),
}

impl Parser<'_> {
    /// Reads `#name = attribute` or `!name = type`.
    pub fn alias_definition(&mut self) -> Result<()> {
        let name = &self.text[self.at..self.at + self.sigil_length()];
        self.check(name.len() > 1 && !name.contains('.'), || "an alias needs a name with no '.' in it")?;
        self.check(!self.aliases.contains_key(name), || format!("redefinition of alias id '{}'", &name[1..]))?;
        self.advance(name.len());
        self.expect("=")?;
        let start = self.at;
        (self.deepest, self.expanded) = (0, 0);
        let value = if name.starts_with('#') { self.attr()? } else { Attr::of_type(self.nested(Self::ty)?) };
        // A location is printed through aliases again, so it never expands.
        let size = if value.as_location().is_some() { 0 } else { self.at - start + self.expanded };
        let fits = size == 0 || self.expanded <= MAX_ALIAS_EXPANSION;
        self.check(fits, || {
            format!("the aliases in '{name}' expand beyond the limit of {} MiB", MAX_ALIAS_EXPANSION >> 20)
        })?;
        self.aliases.insert(name, Alias { value, depth: self.deepest.saturating_sub(1), size });
        Ok(())
    }

    fn use_alias(&mut self, name: &str) -> Result<Option<Attr>> {
        let Some(&alias) = self.aliases.get(name) else { return Ok(None) };
        self.expanded = self.expanded.saturating_add(alias.size);
        self.reach(alias.depth).map(|()| Some(alias.value))
    }

    pub(super) fn dialect_type(&mut self) -> Result<Type> {
        Ok(match self.named()? {
            Named::Alias(value) => value.as_type().expect("a `!` alias holds a type"),
            Named::Item(item) => Type::new(TypeKind::Dialect(item)),
        })
    }

    pub(super) fn dialect_attr(&mut self, known: Option<Type>) -> Result<Attr> {
        Ok(match self.named()? {
            Named::Alias(value) => value,
            Named::Item(item) if item.text.is_none() => Attr::new(AttrKind::Dialect(item)),
            Named::Item(item) => Attr::new(AttrKind::Dialect(DialectItem { ty: self.type_suffix(known)?, ..item })),
        })
    }

    fn named(&mut self) -> Result<Named> {
        let (loc, sigil, length) = (self.loc(), self.peek(), self.sigil_length());
        let has_body = self.byte(length) == b'<';
        let written = self.take(length);
        let name = &written[1..];
        if !has_body && !name.contains('.') {
            let undefined = || Diagnostic::error(loc, format!("undefined symbol alias id '{name}'"));
            return self.use_alias(written)?.map(Named::Alias).ok_or_else(undefined);
        }
        if let Some(syntax) = DialectSyntax::find(sigil, name) {
            return Ok(Named::Item(DialectItem::new(name, &(syntax.parse)(self)?)));
        }
        let body = self.at;
        if !name.contains('.') && self.eat("<") {
            let inner =
                self.keyword().ok().and_then(|mnemonic| DialectSyntax::find(sigil, &format!("{name}.{mnemonic}")));
            if let Some(syntax) = inner {
                let params = (syntax.parse)(self)?;
                return self.expect(">").map(|()| Named::Item(DialectItem::new(syntax.name, &params)));
            }
            self.at = body;
        }
        let text = if has_body { self.verbatim()? } else { Ident::new("") };
        Ok(Named::Item(DialectItem { text: Some(text), ..DialectItem::new(name, &[]) }))
    }

    /// Reads `<..>` as text. Aliases in it are written out, so that it stands alone.
    pub(super) fn verbatim(&mut self) -> Result<Ident> {
        self.check(self.peek() == b'<', || "expected '<'")?;
        let (mut text, mut closers, mut copied) = (String::new(), Vec::new(), self.at);
        loop {
            match self.peek() {
                _ if self.at_end() => return Err(self.error("unbalanced '<' character in pretty dialect name")),
                b'"' => self.skip_string()?,
                b'-' if self.byte(1) == b'>' => self.at += 2,
                b'#' | b'!' => {
                    let (start, length) = (self.at, self.run(1, continues_word));
                    self.at += length;
                    if let Some(value) = self.use_alias(&self.text[start..self.at])?.filter(|_| self.peek() != b'<') {
                        self.check(text.len() <= MAX_ALIAS_EXPANSION, || "the aliases here expand beyond the limit")?;
                        text += &format!("{}{value}", &self.text[copied..start]);
                        copied = self.at;
                    }
                }
                byte => {
                    if let Some(kind) = b"<([{".iter().position(|&opener| opener == byte) {
                        closers.push(b">)]}"[kind]);
                    } else if b">)]}".contains(&byte) {
                        self.check(closers.pop() == Some(byte), || {
                            format!("unbalanced '{}' character in pretty dialect name", char::from(byte))
                        })?;
                    }
                    self.at += 1;
                }
            }
            if closers.is_empty() {
                text += &self.text[copied..self.at];
                self.advance(0);
                return Ok(Ident::new(&text.replace("\r\n", "\n")));
            }
        }
    }
}
