//! What the printer must know of the text of an attribute or type that no dialect reads.
//!
//! Two things in it belong to the whole file: the resources that it names, and its `distinct[..]` ids. The parser
//! stores each id as the one that the process knows the attribute by, and it is numbered with the others on the way out.

use super::Printer;
use crate::Ident;

const DISTINCT: &str = "distinct[";
const RESOURCE: &str = "dense_resource<";

/// Whether a word can start at `at`.
pub(super) fn starts_a_word(text: &str, at: usize) -> bool {
    !text[..at].ends_with(|c: char| c.is_alphanumeric() || "_.$".contains(c))
}

/// The length of the string literal at the start of `text`.
fn string_length(text: &str) -> usize {
    let mut is_escaped = false;
    let closes = |&(_, c): &(usize, char)| {
        let is_end = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_end
    };
    text.char_indices().skip(1).find(closes).map_or(text.len(), |(at, _)| at + 1)
}

impl Printer {
    pub(super) fn opaque_text(&mut self, text: &str) {
        let (mut written, mut at) = (0, 0);
        while let Some(distance) = text[at..].find(['"', 'd']) {
            at += distance;
            let rest = &text[at..];
            if rest.starts_with('"') {
                at += string_length(rest);
                continue;
            }
            let argument = |start: &str, end: char| {
                Some(rest.strip_prefix(start).filter(|_| starts_a_word(text, at))?.split_once(end)?.0)
            };
            if let Some(name) = argument(RESOURCE, '>') {
                self.use_resource(Ident::new(name.trim().trim_matches('"')));
            } else if let Some(digits) = argument(DISTINCT, ']')
                && let Ok(id) = digits.parse()
            {
                let number = self.distinct_number(id);
                self.text(&text[written..at + DISTINCT.len()]);
                self.text(&number.to_string());
                written = at + DISTINCT.len() + digits.len();
            }
            at += 1;
        }
        self.text(&text[written..]);
    }

    /// The number of a `distinct` attribute in what is being printed.
    pub(super) fn distinct_number(&mut self, id: u64) -> u64 {
        let next = self.distinct_ids.len() as u64;
        if self.keeps_distinct_ids { id } else { *self.distinct_ids.entry(id).or_insert(next) }
    }

    /// What `print` writes, as it is kept inside the text of another attribute.
    pub(super) fn embedded(print: impl FnOnce(&mut Printer)) -> String {
        Printer::inline(|p| {
            p.keeps_distinct_ids = true;
            print(p);
        })
    }
}
