//! Splitting pipeline and option text, in which quotes and brackets protect separators.

/// The offset of the first character of `text` that `wanted` accepts and that no quote or bracket encloses.
pub(super) fn find_outside(text: &str, wanted: impl Fn(char) -> bool) -> Result<Option<usize>, String> {
    let mut closers = Vec::new();
    for (at, c) in text.char_indices() {
        match (closers.last(), c) {
            (None, _) if wanted(c) => return Ok(Some(at)),
            (Some(&closer), _) if c == closer => drop(closers.pop()),
            (Some('"' | '\''), _) => {}
            (_, '"' | '\'') => closers.push(c),
            (_, '(') => closers.push(')'),
            (_, '[') => closers.push(']'),
            (_, '{') => closers.push('}'),
            (_, ')' | ']' | '}') => return Err(format!("unbalanced `{c}` in `{text}`")),
            _ => {}
        }
    }
    closers.last().map_or(Ok(None), |closer| Err(format!("missing closing `{closer}` in `{text}`")))
}

/// The trimmed, non-empty pieces of `text` between unenclosed separators.
pub(super) fn split(mut text: &str, separator: impl Fn(char) -> bool) -> Result<Vec<&str>, String> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let (piece, rest) = text.split_at(find_outside(text, &separator)?.unwrap_or(text.len()));
        pieces.extend(Some(piece.trim()).filter(|piece| !piece.is_empty()));
        text = rest.strip_prefix(&separator).unwrap_or(rest);
    }
    Ok(pieces)
}

/// What lies between `open` and `close`, if they are the two ends of `text` and belong together.
pub(super) fn enclosed(text: &str, open: char, close: char) -> Option<&str> {
    let inner = text.strip_prefix(open)?.strip_suffix(close)?;
    let paired = if open == close { !inner.contains(close) } else { find_outside(inner, |_| false).is_ok() };
    paired.then_some(inner)
}

/// `text` without one enclosing pair of quotes or braces.
pub(super) fn unquote(text: &str) -> &str {
    let pairs = [('"', '"'), ('\'', '\''), ('{', '}')];
    pairs.into_iter().find_map(|(open, close)| enclosed(text, open, close)).map_or(text, str::trim)
}
