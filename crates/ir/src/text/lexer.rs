//! Tokens: punctuation, keywords, names and strings.
//!
//! There is no token stream, since what a token is depends on where it stands (`4x?xf32`). Each method looks at the bytes.

use std::borrow::Cow;

use super::Parser;
use crate::{Diagnostic, Ident, Loc, Result};

const STARTS_WORD: u8 = 1;
const CONTINUES_WORD: u8 = 2;
const CONTINUES_NAME: u8 = 4;

/// What each byte may be part of.
static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 128u8 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => STARTS_WORD | CONTINUES_WORD | CONTINUES_NAME,
            b'0'..=b'9' | b'$' | b'.' => CONTINUES_WORD | CONTINUES_NAME,
            b'-' => CONTINUES_NAME,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline]
pub(super) fn starts_word(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & STARTS_WORD != 0
}

#[inline]
pub(super) fn continues_word(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & CONTINUES_WORD != 0
}

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.position..]
    }

    /// The byte `ahead` bytes on, or 0 past the end.
    #[inline]
    pub(super) fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.position + ahead).copied().unwrap_or(0)
    }

    /// How far ahead the run of `accepted` bytes ends that starts `from` bytes ahead.
    #[inline]
    pub(super) fn run(&self, from: usize, accepted: impl Fn(u8) -> bool) -> usize {
        let ahead = self.text.as_bytes().get(self.position + from..).unwrap_or_default();
        from + ahead.iter().position(|&byte| !accepted(byte)).unwrap_or(ahead.len())
    }

    /// Moves past a token of `length` bytes.
    #[inline]
    pub(super) fn advance(&mut self, length: usize) {
        self.position += length;
        self.previous_end = self.position;
        self.position += usize::from(self.byte(0) == b' ');
        if matches!(self.byte(0), 0..=b' ' | b'/') {
            self.skip_blanks();
        }
    }

    fn skip_blanks(&mut self) {
        loop {
            self.position += self.run(0, |byte| matches!(byte, b' ' | b'\n' | b'\t' | b'\r'));
            if !self.rest().starts_with(b"//") {
                return;
            }
            self.position += self.run(2, |byte| byte != b'\n' && byte != b'\r');
        }
    }

    /// Moves past a token of `length` bytes, and gives it.
    #[inline]
    pub(super) fn take(&mut self, length: usize) -> &'a str {
        let token = &self.text[self.position..self.position + length];
        self.advance(length);
        token
    }

    /// Whether no token is left.
    #[inline]
    pub fn at_end(&self) -> bool {
        self.position >= self.text.len()
    }

    /// The first byte of the next token, or 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.byte(0)
    }

    /// Whether the punctuation or keyword `token` comes next, and not just as the start of a longer token.
    #[inline(always)]
    pub fn at(&self, token: &str) -> bool {
        match *token.as_bytes() {
            [] => true,
            [first, ..] if first != self.peek() => false,
            [b'-'] => self.byte(1) != b'>',
            [b'{'] => self.byte(1) != b'-' || self.byte(2) != b'#',
            [b',' | b':' | b'=' | b'(' | b')' | b'[' | b']' | b'<' | b'>' | b'}'] => true,
            _ => self.at_longer(token.as_bytes()),
        }
    }

    fn at_longer(&self, token: &[u8]) -> bool {
        self.rest().get(..token.len()).is_some_and(|ahead| ahead.iter().eq(token))
            && !(starts_word(token[0]) && continues_word(self.byte(token.len())))
    }

    /// Moves past `token`, if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.at(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    /// Moves past `token`, which must come next.
    #[inline]
    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.missing_token(token)) }
    }

    #[cold]
    fn missing_token(&self, token: &str) -> Diagnostic {
        let message = format!("expected '{token}'");
        if token.bytes().next().is_some_and(starts_word) { self.error(message) } else { self.missing(message) }
    }

    /// The bare identifier that comes next.
    #[inline]
    pub fn peek_keyword(&self) -> Option<&'a str> {
        starts_word(self.peek()).then(|| &self.text[self.position..self.position + self.run(1, continues_word)])
    }

    /// Reads a bare identifier.
    pub fn keyword(&mut self) -> Result<&'a str> {
        let word = self.peek_keyword().ok_or_else(|| self.error("expected valid keyword"))?;
        self.advance(word.len());
        Ok(word)
    }

    /// The name after the sigil that comes next; empty if there is none.
    #[inline]
    pub(super) fn peek_suffix(&self) -> &'a str {
        &self.text[self.position + 1..self.position + self.name_length()]
    }

    /// The length of the sigil that comes next, with its name.
    #[inline]
    fn name_length(&self) -> usize {
        match self.byte(1) {
            b'0'..=b'9' => self.run(2, |byte| byte.is_ascii_digit()),
            _ => self.run(1, |byte| CLASSES[usize::from(byte)] & CONTINUES_NAME != 0),
        }
    }

    /// Moves past a name such as `%x`, and gives its length without the `sigil`.
    #[inline]
    pub(crate) fn skip_name(&mut self, sigil: u8) -> Result<usize> {
        let length = self.name_length();
        if self.peek() != sigil || length == 1 {
            return Err(self.missing_name(sigil));
        }
        self.advance(length);
        Ok(length - 1)
    }

    /// Reads a name such as `%x` or `^bb0`, and gives it without the `sigil`.
    #[inline]
    pub fn sigil_name(&mut self, sigil: u8) -> Result<&'a str> {
        let (text, start) = (self.text, self.position + 1);
        self.skip_name(sigil).map(|length| &text[start..start + length])
    }

    #[cold]
    fn missing_name(&self, sigil: u8) -> Diagnostic {
        let (wanted, kind) = match sigil {
            b'%' => ("SSA operand", "SSA"),
            b'^' => ("block name", "block"),
            b'!' => ("type identifier", "type"),
            _ => ("attribute name", "attribute"),
        };
        match self.peek() == sigil {
            true => self.error(format!("invalid {kind} name")),
            false => self.missing(format!("expected {wanted}")),
        }
    }

    /// Reads the `#2` that may follow a value's name.
    #[inline]
    pub fn result_number(&mut self) -> Result<Option<u32>> {
        if self.peek() != b'#' || !self.byte(1).is_ascii_digit() {
            return Ok(None);
        }
        let digits = self.peek_suffix();
        let number = digits.parse().map_err(|_| self.error("invalid SSA value result number"))?;
        self.advance(1 + digits.len());
        Ok(Some(number))
    }

    /// Reads `@name` or `@"name"`.
    pub fn symbol_name(&mut self) -> Result<Ident> {
        if self.peek() != b'@' {
            return Err(self.error("expected valid '@'-identifier for symbol name"));
        }
        if self.byte(1) != b'"' && !starts_word(self.byte(1)) {
            return Err(self.error("@ identifier expected to start with letter or '_'"));
        }
        self.position += 1;
        Ok(Ident::new(&self.keyword_or_string()?))
    }

    /// Reads a bare identifier or a string.
    pub fn keyword_or_string(&mut self) -> Result<Cow<'a, str>> {
        if self.peek() == b'"' { self.string() } else { self.keyword().map(Cow::Borrowed) }
    }

    /// Reads a string. Bytes that are not UTF-8 become private-use characters, which print as those bytes again.
    pub fn string(&mut self) -> Result<Cow<'a, str>> {
        let start = self.position;
        Ok(match self.byte_string()? {
            Cow::Borrowed(bytes) if bytes.is_ascii() => Cow::Borrowed(&self.text[start + 1..][..bytes.len()]),
            bytes => Cow::Owned(super::names::name_of(&bytes)),
        })
    }

    /// Reads a string of any bytes.
    pub fn byte_string(&mut self) -> Result<Cow<'a, [u8]>> {
        if self.peek() != b'"' {
            return Err(self.error("expected string"));
        }
        let rest = self.rest();
        let mut unescaped = Vec::new();
        let mut from = 1;
        loop {
            let stop = self.run(from, |byte| !matches!(byte, b'"' | b'\\' | b'\n' | 0x0B | 0x0C));
            let error = |message| Diagnostic::error(Loc::of(self.position + stop), message);
            match self.byte(stop) {
                b'"' if from == 1 => {
                    self.advance(stop + 1);
                    return Ok(Cow::Borrowed(&rest[1..stop]));
                }
                b'"' => {
                    unescaped.extend_from_slice(&rest[from..stop]);
                    self.advance(stop + 1);
                    return Ok(Cow::Owned(unescaped));
                }
                b'\\' => {
                    let (byte, length) =
                        unescape(&rest[stop + 1..]).ok_or_else(|| error("unknown escape in string literal"))?;
                    unescaped.extend_from_slice(&rest[from..stop]);
                    unescaped.push(byte);
                    from = stop + 1 + length;
                }
                _ => return Err(error("expected '\"' in string literal")),
            }
        }
    }

    /// The offset just past the string that starts at offset `start`. Its content is not checked.
    pub(super) fn string_end(&self, start: usize) -> Result<usize> {
        let content = &self.text[start + 1..];
        let is_escaped = |at: usize| content[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
        let close = content.match_indices('"').find(|&(at, _)| !is_escaped(at));
        close
            .map(|(at, _)| start + at + 2)
            .ok_or_else(|| Diagnostic::error(Loc::of(start), "expected '\"' in string literal"))
    }
}

/// The byte that the escape at the start of `text` stands for, and the escape's length, both without the backslash.
fn unescape(text: &[u8]) -> Option<(u8, usize)> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    match *text {
        [byte @ (b'"' | b'\\'), ..] => Some((byte, 1)),
        [b'n', ..] => Some((b'\n', 1)),
        [b't', ..] => Some((b'\t', 1)),
        [high, low, ..] => Some(((digit(high)? * 16 + digit(low)?) as u8, 2)),
        _ => None,
    }
}
