//! The state of reading one text, and the limits on what it builds.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

use crate::intern::Extent;
use crate::limits::{MAX_ALIAS_EXPANSION, MAX_NESTING, MAX_TOTAL_ALIAS_EXPANSION};
use crate::{Attr, Diagnostic, Loc, Result, Source, Type, with_stack};

/// A cursor in MLIR text. It always rests on the next token, past white space and comments.
pub struct Parser<'a> {
    pub(super) source: &'a Arc<Source>,
    /// The source, up to the end of the part that is read.
    pub(super) text: &'a str,
    pub(super) position: usize,
    /// Where the last token ended.
    pub(super) previous_end: usize,
    depth: usize,
    /// How many parts the uses of aliases have expanded to.
    expanded: usize,
    pub(super) attr_aliases: HashMap<&'a str, Attr>,
    pub(super) type_aliases: HashMap<&'a str, Type>,
    /// Shaped types by their spelling.
    pub(super) known_types: HashMap<&'a str, Type>,
    /// Some of those again, by how they start.
    pub(super) recent_types: [Option<(&'a str, Type)>; 32],
    pub(super) distinct: HashMap<i64, (Attr, Attr)>,
}

impl<'a> Parser<'a> {
    /// A parser at the start of `source`.
    pub fn new(source: &'a Arc<Source>) -> Self {
        Self::over(source, 0..source.text().len())
    }

    /// A parser of the part of `source` in `range`.
    pub fn over(source: &'a Arc<Source>, range: Range<usize>) -> Self {
        let mut parser = Parser {
            source,
            text: &source.text()[..range.end],
            position: range.start,
            previous_end: range.start,
            depth: 0,
            expanded: 0,
            attr_aliases: HashMap::new(),
            type_aliases: HashMap::new(),
            known_types: HashMap::new(),
            recent_types: [None; 32],
            distinct: HashMap::new(),
        };
        let mark = "\u{FEFF}";
        parser.advance(if parser.rest().starts_with(mark.as_bytes()) { mark.len() } else { 0 });
        parser
    }

    /// The place of the next token.
    #[inline]
    pub fn loc(&self) -> Loc {
        Loc::of(self.position)
    }

    /// The byte offset of the next token.
    #[inline]
    pub fn offset(&self) -> usize {
        self.position
    }

    /// Moves to an earlier or later [`Parser::offset`].
    pub fn rewind(&mut self, offset: usize) {
        self.position = offset;
        self.advance(0);
    }

    /// An error at the next token.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.name_stray_character(Diagnostic::error(self.loc(), message))
    }

    /// An error about something missing. It points just past the last token, where that should have come.
    pub fn missing(&self, message: impl Into<String>) -> Diagnostic {
        self.name_stray_character(Diagnostic::error(Loc::of(self.previous_end), message))
    }

    /// Adds advice to `error` if a character comes next that the reader may not see, or may mistake for another.
    #[cold]
    fn name_stray_character(&self, error: Diagnostic) -> Diagnostic {
        match self.text.get(self.position..).and_then(|rest| rest.chars().next()) {
            Some('\u{1B}') => error.help("the input has a terminal's colour code here; save it without colours"),
            Some(stray) if !stray.is_ascii_graphic() => error.help(format!(
                "the input has the character U+{:04X} here, which may stand only in a string or a comment",
                u32::from(stray)
            )),
            _ => error,
        }
    }

    /// Counts a use of an alias that expands to `extent`, and refuses the text once all uses together are too large.
    pub(super) fn count_expansion(&mut self, extent: Extent) -> Result<()> {
        self.expanded += extent.size as usize;
        if self.expanded <= MAX_TOTAL_ALIAS_EXPANSION + 16 * self.position {
            return Ok(());
        }
        Err(self
            .error(format!("all uses of aliases expand to more than the limit of {MAX_TOTAL_ALIAS_EXPANSION} parts")))
    }

    /// Reads `open`, any number of items with commas between, and `close`.
    pub fn list<T>(&mut self, open: &str, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.items(open, close, |p| item(p).map(|it| items.push(it)))?;
        Ok(items)
    }

    /// Reads `<`, then with `read`, then `>`.
    pub fn angled<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("<")?;
        let value = read(self)?;
        self.expect(">").map(|()| value)
    }

    /// As [`Parser::list`], but collects nothing.
    pub(super) fn items(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.eat(",") {
                continue;
            }
            return if self.eat(close) { Ok(()) } else { Err(self.missing(format!("expected ',' or '{close}'"))) };
        }
    }

    /// Runs `parse` one level deeper.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > MAX_NESTING {
            return Err(too_deep(self.loc()));
        }
        self.depth += 1;
        let result = with_stack(|| parse(self));
        self.depth -= 1;
        result
    }

    /// Refuses what was read from `start` on if it, with its aliases expanded, is past a limit.
    pub(super) fn check_extent(&self, start: usize, extent: Extent) -> Result<()> {
        if extent.depth as usize > MAX_NESTING + 1 {
            Err(too_deep(Loc::of(start)))
        } else if extent.size as usize > MAX_ALIAS_EXPANSION + 2 * (self.position - start) {
            Err(too_large(Loc::of(start)))
        } else {
            Ok(())
        }
    }
}

fn too_deep(loc: Loc) -> Diagnostic {
    Diagnostic::error(loc, format!("nesting is deeper than the limit of {MAX_NESTING} levels"))
}

pub(super) fn too_large(loc: Loc) -> Diagnostic {
    Diagnostic::error(loc, format!("aliases expand to more than the limit of {MAX_ALIAS_EXPANSION} parts"))
}

fn parse_whole<T>(text: &str, parse: impl FnOnce(&mut Parser) -> Result<T>) -> Result<T> {
    let source = Source::new("<string>", text.to_owned());
    let mut parser = Parser::new(&source);
    let value = parse(&mut parser)?;
    if parser.at_end() { Ok(value) } else { Err(parser.error("found trailing characters")) }
}

impl Type {
    /// The type that is spelled `text`.
    pub fn parse(text: &str) -> Result<Type> {
        parse_whole(text, |p| p.ty())
    }
}

impl Attr {
    /// The attribute that is spelled `text`.
    pub fn parse(text: &str) -> Result<Attr> {
        parse_whole(text, |p| p.attr())
    }
}
