//! Tokens. The parser reads bytes where they lie, since `4x?xf32` splits differently by context.
//!
//! **Invariant:** the cursor rests on the next token, past any white space and comments.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

use super::parse_dialect::Alias;
use crate::limits::MAX_NESTING;
use crate::{Diagnostic, Ident, Loc, Result, Source, Type, with_stack};

/// Reads tokens, types and attributes.
pub struct Parser<'a> {
    pub(super) source: &'a Arc<Source>,
    /// The source up to the end of what is to be read.
    pub(super) text: &'a str,
    pub(super) at: usize,
    /// Keyed with their `#` or `!`.
    pub(super) aliases: HashMap<&'a str, Alias>,
    /// Shaped types by their text.
    pub(super) known_types: HashMap<&'a str, Type>,
    pub(super) depth: usize,
    /// The greatest depth, and the bytes that aliases stood for, since the current alias definition began.
    pub(super) deepest: usize,
    pub(super) expanded: usize,
}

const WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.');
        byte += 1;
    }
    table
};

#[inline]
pub(super) fn continues_word(byte: u8) -> bool {
    WORD[byte as usize]
}

#[inline]
pub(super) fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

/// A number as it is written.
#[derive(Clone, Copy)]
pub(super) struct Number<'a> {
    pub(super) loc: Loc,
    pub(super) negative: bool,
    /// Without the sign and any `0x`.
    pub(super) digits: &'a str,
    pub(super) radix: u32,
    pub(super) is_float: bool,
}

impl<'a> Parser<'a> {
    /// Reads all of `source`.
    pub fn new(source: &'a Arc<Source>) -> Self {
        Self::over(source, 0..source.text().len())
    }

    /// Reads a part of `source`.
    pub fn over(source: &'a Arc<Source>, range: Range<usize>) -> Self {
        let text = &source.text()[..range.end];
        let mut parser = Parser {
            source,
            text,
            at: range.start,
            aliases: HashMap::new(),
            known_types: HashMap::new(),
            depth: 0,
            deepest: 0,
            expanded: 0,
        };
        parser.advance(if text[range.start..].starts_with('\u{feff}') { 3 } else { 0 });
        parser
    }

    #[inline]
    pub(super) fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// How far the run of bytes that pass `test` reaches, from `start` bytes ahead.
    #[inline]
    pub(super) fn run(&self, start: usize, test: impl Fn(u8) -> bool) -> usize {
        start + self.rest().iter().skip(start).take_while(|&&byte| test(byte)).count()
    }

    /// Moves on by `bytes`, and then to the next token.
    #[inline]
    pub(super) fn advance(&mut self, bytes: usize) {
        self.at += bytes;
        loop {
            match self.byte(0) {
                b' ' | b'\n' | b'\t' | b'\r' => self.at += 1,
                b'/' if self.byte(1) == b'/' => self.at += self.run(0, |byte| byte != b'\n' && byte != b'\r'),
                _ => return,
            }
        }
    }

    #[inline]
    pub(super) fn take(&mut self, bytes: usize) -> &'a str {
        let taken = &self.text[self.at..self.at + bytes];
        self.advance(bytes);
        taken
    }

    /// Runs `read` one level deeper, within the limit.
    #[inline]
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.reach(1)?;
        self.depth += 1;
        let result = if self.depth.is_multiple_of(8) { with_stack(|| read(self)) } else { read(self) };
        self.depth -= 1;
        result
    }

    /// Notes that what is being read goes `levels` deeper from here.
    pub(super) fn reach(&mut self, levels: usize) -> Result<()> {
        self.deepest = self.deepest.max(self.depth + levels);
        self.check(self.depth + levels <= MAX_NESTING, || format!("nested deeper than the limit of {MAX_NESTING}"))
    }

    #[inline]
    pub(super) fn check<M: Into<String>>(&self, holds: bool, message: impl FnOnce() -> M) -> Result<()> {
        if holds { Ok(()) } else { Err(self.error(message())) }
    }

    /// Where the next token is.
    #[inline]
    pub fn loc(&self) -> Loc {
        Loc::at(self.at as u32)
    }

    /// The same as a byte offset.
    #[inline]
    pub fn offset(&self) -> usize {
        self.at
    }

    /// Goes back, or on, to an earlier [`Parser::offset`].
    pub fn rewind(&mut self, offset: usize) {
        self.at = offset;
    }

    /// An error at the next token.
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        let at = if self.at_end() { self.text.trim_end().len() } else { self.at };
        Diagnostic::error(Loc::at(at as u32), message)
    }

    /// Whether all is read.
    pub fn at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    /// The first byte of the next token; 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.byte(0)
    }

    /// Whether this punctuation or whole keyword comes next.
    #[inline]
    pub fn at(&self, token: &str) -> bool {
        match token.as_bytes() {
            [] => true,
            [first, ..] if *first != self.peek() => false,
            b"-" => self.byte(1) != b'>',
            [first, ..] if starts_word(*first) => {
                self.rest().starts_with(token.as_bytes()) && !continues_word(self.byte(token.len()))
            }
            [_] => true,
            bytes => self.rest().starts_with(bytes),
        }
    }

    /// Reads `token` if it comes next.
    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.at(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    /// Reads `token`.
    #[inline]
    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.error(format!("expected '{token}'"))) }
    }

    /// The bare word that comes next.
    #[inline]
    pub fn peek_keyword(&self) -> Option<&'a str> {
        starts_word(self.peek()).then(|| &self.text[self.at..self.at + self.run(1, continues_word)])
    }

    /// Reads a bare word.
    #[inline]
    pub fn keyword(&mut self) -> Result<&'a str> {
        let word = self.peek_keyword().ok_or_else(|| self.error("expected valid keyword"))?;
        self.advance(word.len());
        Ok(word)
    }

    /// The length of the `%name`, `^name`, `#name` or `!name` that comes next, with its sigil.
    #[inline]
    pub(super) fn sigil_length(&self) -> usize {
        match self.byte(1).is_ascii_digit() {
            true => self.run(1, |byte| byte.is_ascii_digit()),
            false => self.run(1, |byte| continues_word(byte) || byte == b'-'),
        }
    }

    /// Reads `%name` or `^name`, and returns the name.
    #[inline]
    pub fn sigil_name(&mut self, sigil: u8) -> Result<&'a str> {
        let length = self.sigil_length();
        self.check(self.peek() == sigil && length > 1, || {
            if sigil == b'%' { "expected SSA operand" } else { "expected block name" }
        })?;
        Ok(&self.take(length)[1..])
    }

    /// Reads the `#2` that may follow a value's name.
    #[inline]
    pub fn result_number(&mut self) -> Result<Option<u32>> {
        if self.peek() != b'#' || !self.byte(1).is_ascii_digit() {
            return Ok(None);
        }
        self.take(self.sigil_length())[1..].parse().map(Some).map_err(|_| self.error("invalid SSA value result number"))
    }

    /// Reads `@name` or `@"name"`.
    pub fn symbol_name(&mut self) -> Result<Ident> {
        self.check(
            self.peek() == b'@' && (starts_word(self.byte(1)) || self.byte(1) == b'"'),
            || "expected valid '@'-identifier for symbol name",
        )?;
        self.at += 1;
        self.word_or_string()
    }

    pub(super) fn word_or_string(&mut self) -> Result<Ident> {
        Ok(if self.peek() == b'"' { Ident::new(&self.string()?) } else { Ident::new(self.keyword()?) })
    }

    /// Reads a string, which must be UTF-8.
    pub fn string(&mut self) -> Result<Cow<'a, str>> {
        let loc = self.loc();
        let text = match self.string_bytes()? {
            Cow::Borrowed(bytes) => str::from_utf8(bytes).ok().map(Cow::from),
            Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::from),
        };
        text.ok_or_else(|| Diagnostic::error(loc, "this name is not valid UTF-8"))
    }

    pub(super) fn string_bytes(&mut self) -> Result<Cow<'a, [u8]>> {
        self.check(self.peek() == b'"', || "expected string")?;
        let (mut bytes, mut start) = (Cow::default(), 1);
        loop {
            let end = self.run(start, |byte| !matches!(byte, b'"' | b'\\' | b'\n'));
            match start {
                1 => bytes = Cow::Borrowed(&self.rest()[1..end]),
                _ => bytes.to_mut().extend(&self.rest()[start..end]),
            }
            let hex = |ahead| char::from(self.byte(end + ahead)).to_digit(16);
            let (byte, length) = match (self.byte(end), self.byte(end + 1), hex(1).zip(hex(2))) {
                (b'"', ..) => break Ok((bytes, self.advance(end + 1)).0),
                (b'\\', byte @ (b'"' | b'\\'), _) => (byte, 2),
                (b'\\', b'n', _) => (b'\n', 2),
                (b'\\', b't', _) => (b'\t', 2),
                (b'\\', _, Some((high, low))) => ((high << 4 | low) as u8, 3),
                (b'\\', ..) => break Err(self.error("unknown escape in string literal")),
                _ => break Err(self.error("expected '\"' in string literal")),
            };
            bytes.to_mut().push(byte);
            start = end + length;
        }
    }

    /// Whether a number comes next.
    pub fn at_integer(&self) -> bool {
        self.peek().is_ascii_digit() || self.at("-")
    }

    #[inline]
    pub(super) fn number(&mut self) -> Result<Number<'a>> {
        let (loc, negative) = (self.loc(), self.eat("-"));
        self.check(self.peek().is_ascii_digit(), || "expected integer value")?;
        if self.rest().starts_with(b"0x") && self.byte(2).is_ascii_hexdigit() {
            let digits = &self.take(self.run(2, |byte| byte.is_ascii_hexdigit()))[2..];
            return Ok(Number { loc, negative, digits, radix: 16, is_float: false });
        }
        let is_digit = |byte: u8| byte.is_ascii_digit();
        let mut length = self.run(0, is_digit);
        let is_float = self.byte(length) == b'.';
        if is_float {
            length = self.run(length + 1, is_digit);
            let exponent = length + 1 + usize::from(matches!(self.byte(length + 1), b'+' | b'-'));
            if matches!(self.byte(length), b'e' | b'E') && is_digit(self.byte(exponent)) {
                length = self.run(exponent, is_digit);
            }
        }
        Ok(Number { loc, negative, digits: self.take(length), radix: 10, is_float })
    }

    /// Reads an integer.
    #[inline]
    pub fn integer(&mut self) -> Result<i64> {
        let number = self.number()?;
        let problem = if number.is_float { "expected integer value" } else { "integer value too large" };
        number.small().and_then(|value| value.try_into().ok()).ok_or_else(|| Diagnostic::error(number.loc, problem))
    }

    /// Reads `open item, item close`.
    pub fn list<T>(&mut self, open: &str, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            let separated = items.is_empty() || self.eat(",");
            self.check(separated, || format!("expected ',' or '{close}'"))?;
            items.push(item(self)?);
        }
        Ok(items)
    }
}

impl Number<'_> {
    /// The integer, if its magnitude fits in 64 bits.
    #[inline]
    pub(super) fn small(self) -> Option<i128> {
        let magnitude = i128::from(u64::from_str_radix(self.digits, self.radix).ok()?);
        Some(if self.negative { -magnitude } else { magnitude })
    }
}
