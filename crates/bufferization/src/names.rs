//! The user's own words: SSA names, op names and `loc(..)`s, read back from the input.
//!
//! The parser keeps only offsets. An op's is that of its name, which its results' names precede.

use std::fmt;

use tenbuf_ir::{Attr, Ir, Loc, Location, Op, Use, Value};

/// How many places of one `loc(..)` are named, and how many of its parts are looked at.
const MAX_PLACES: usize = 16;
const MAX_PARTS: usize = 256;
/// How many names of results are read back from an op.
const MAX_NAMES: usize = 256;

/// What stands before each caller in an [`origin`].
pub(crate) const CALLER: &str = ", called from ";

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '.' | '-')
}

/// The name of the op or argument that starts `text`, with its quotes or its `%`.
pub(crate) fn token(text: &str) -> &str {
    let sigil = usize::from(text.starts_with(['%', '"']));
    let end = text[sigil..].find(|c| !is_word(c)).map_or(text.len(), |length| sigil + length);
    &text[..end + usize::from(text.starts_with('"') && text[end..].starts_with('"'))]
}

fn around(ir: &Ir, loc: Loc) -> Option<(&str, &str)> {
    ir.source().text().split_at_checked(loc.offset()? as usize)
}

/// The name of the op that the input has at `loc`.
pub(crate) fn op_at(ir: &Ir, loc: Loc) -> Option<&str> {
    Some(token(around(ir, loc)?.1).trim_matches('"')).filter(|word| !word.is_empty() && !word.starts_with('%'))
}

/// The name of `op` or, if a pass made it, of the op that it stands for.
pub(crate) fn op_name(ir: &Ir, op: Op) -> &str {
    op_at(ir, op.loc(ir)).unwrap_or(op.name(ir))
}

/// The name that the input gives to the result at `position` of the op at `loc`, or to the argument there.
pub(crate) fn result_name(ir: &Ir, loc: Loc, mut position: usize) -> Option<String> {
    let (before, after) = around(ir, loc)?;
    if after.starts_with('%') {
        return Some(token(after).into());
    }
    let (mut rest, mut groups) = (Some(before.trim_end().strip_suffix('=')?), Vec::new());
    while let Some(text) = rest.map(str::trim_end) {
        let digits = text.trim_end_matches(|c: char| c.is_ascii_digit());
        let (text, count) = match digits.trim_end().strip_suffix(':') {
            Some(name) => (name.trim_end(), text[digits.len()..].parse().ok()?),
            None => (text, 1),
        };
        let head = text.trim_end_matches(is_word).strip_suffix('%').filter(|_| groups.len() < MAX_NAMES)?;
        groups.push((&text[head.len()..], count));
        // A comment on the line above may end in a comma too.
        rest = head.trim_end_matches([' ', '\t']).strip_suffix(',').or_else(|| {
            let above = head.trim_end().strip_suffix(',')?;
            (!above.rsplit('\n').next()?.contains("//")).then_some(above)
        });
    }
    for (name, count) in groups.into_iter().rev() {
        match position.checked_sub(count) {
            Some(later) => position = later,
            None => return Some(if count == 1 { name.into() } else { format!("{name}#{position}") }),
        }
    }
    None
}

/// What the input calls `value`.
pub(crate) fn name(ir: &Ir, value: Value) -> String {
    let loc = value.loc(ir);
    let is_named = !value.is_argument(ir) || op_at(ir, loc).is_none();
    result_name(ir, loc, value.position(ir)).filter(|_| is_named).unwrap_or_else(|| {
        let what = if value.is_argument(ir) { "an argument" } else { "the result" };
        format!("{what} of '{}'", op_name(ir, value.owner(ir)))
    })
}

/// Where the `loc(..)` of `loc` says that it came from, innermost first: `layer.py:12:4, called from model.py:80:8`.
pub fn origin(ir: &Ir, loc: Loc) -> Option<String> {
    let (mut text, mut places, mut pending) = (String::new(), 0, vec![(ir.explicit_location(loc)?, "")]);
    let string = |attr: Attr| attr.as_str().map_or_else(|| attr.to_string(), String::from);
    for _ in 0..MAX_PARTS {
        let Some((attr, joint)) = pending.pop() else { break };
        let place = match attr.as_location() {
            Some(Location::File { file, start: (line, column), .. }) => format!("{}:{line}:{column}", string(file)),
            Some(Location::Name { name, child }) => {
                pending.push((child, " at "));
                format!("\"{}\"", string(name))
            }
            Some(Location::CallSite { callee, caller }) => {
                pending.extend([(caller, CALLER), (callee, joint)]);
                continue;
            }
            Some(Location::Fused { parts, .. }) => {
                let parts = parts.iter().take(MAX_PLACES + 1).enumerate().rev();
                pending.extend(parts.map(|(index, &part)| (part, if index == 0 { joint } else { " and " })));
                continue;
            }
            _ => continue,
        };
        if places == MAX_PLACES {
            return Some(text + ", ...");
        }
        text += if places == 0 { "" } else { joint };
        text += &place;
        places += 1;
    }
    (places > 0).then_some(text)
}

/// Shows an op in a trace event: `'tensor.insert' at 3:10`.
pub(crate) struct Located<'a>(pub &'a Ir, pub Op);

impl fmt::Display for Located<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Located(ir, op) = *self;
        write!(f, "'{}'", op.name(ir))?;
        let Some(offset) = op.loc(ir).offset() else { return Ok(()) };
        let (line, column) = ir.source().line_col(offset);
        write!(f, " at {line}:{column}")
    }
}

/// Shows an operand in a trace event: `%t in 'tensor.insert' at 3:10`.
pub(crate) struct Operand<'a>(pub &'a Ir, pub Use);

impl fmt::Display for Operand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Operand(ir, slot) = *self;
        write!(f, "{} in {}", name(ir, slot.get(ir)), Located(ir, slot.owner(ir)))
    }
}
