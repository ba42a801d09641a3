//! Small random changes to MLIR text that mostly keep it readable, so that they reach the verifier and the passes.

use std::ops::Range;

const NUMBERS: &[&str] =
    &["0", "1", "2", "3", "7", "-1", "?", "64", "2147483648", "4611686018427387904", "9223372036854775807"];
const SCALARS: &[&str] =
    &["i1", "i0", "i8", "i32", "ui32", "i64", "i200", "index", "f16", "f32", "f64", "complex<f32>"];
const SHAPED: &[&str] = &[
    "tensor<f32>",
    "tensor<*xf32>",
    "tensor<?xf32>",
    "tensor<0xf32>",
    "tensor<?x?xf32>",
    "tensor<4xf32, 1>",
    "memref<f32>",
    "memref<*xf32>",
    "memref<?xf32, strided<[?], offset: ?>>",
    "memref<4xf32, affine_map<(d0) -> (d0 mod 2)>>",
    "memref<4xf32, 1>",
    "vector<f32>",
    "vector<[4]xf32>",
    "vector<2x2xi1>",
];

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ mixed >> 31) % bound.max(1) as u64) as usize
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        items.get(self.below(items.len())).cloned()
    }
}

/// Where the words, the `%values` and the `^blocks` are that pass `test`.
fn words(text: &str, test: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    runs(text, |c| c.is_ascii_alphanumeric() || "_.%^@#".contains(c)).filter(|at| test(&text[at.clone()])).collect()
}

fn runs(text: &str, belongs: impl Fn(char) -> bool) -> impl Iterator<Item = Range<usize>> {
    let place = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
    text.split(move |c| !belongs(c))
        .filter(|part| !part.is_empty())
        .map(move |part| place(part)..place(part) + part.len())
}

/// Where the tensor, memref and vector types are.
fn shaped_types(text: &str) -> Vec<Range<usize>> {
    let with_brackets = |word: Range<usize>| {
        let (rest, mut depth) = (Some(&text[word.end..]).filter(|rest| rest.starts_with('<'))?, 0);
        let close = rest.replace("->", "--").bytes().take(200).position(|byte| {
            depth += i32::from(byte == b'<') - i32::from(byte == b'>');
            depth == 0
        })?;
        Some(word.start..word.end + close + 1)
    };
    words(text, |word| ["tensor", "memref", "vector"].contains(&word)).into_iter().filter_map(with_brackets).collect()
}

/// `text` with one change; none if the kind of change that was drawn finds no place.
pub fn mutate(text: &str, random: &mut Random) -> Option<String> {
    let like = |places: &[Range<usize>], random: &mut Random| Some(text[random.pick(places)?].to_owned());
    let (place, new) = match random.below(12) {
        kind @ 0..=3 => {
            let sigils: &[char] = if kind < 3 { &['%'] } else { &['^', '@', '#'] };
            let names = words(text, |word| word.starts_with(sigils));
            (random.pick(&names)?, like(&names, random)?)
        }
        4 | 5 => {
            let in_name =
                |at: &Range<usize>| text[..at.start].ends_with(|c: char| c != 'x' && c.is_alphabetic() || c == '%');
            let numbers: Vec<_> = runs(text, |c| c.is_ascii_digit() || c == '?').filter(|at| !in_name(at)).collect();
            (random.pick(&numbers)?, random.pick(NUMBERS)?.to_owned())
        }
        6 => (random.pick(&words(text, |word| SCALARS.contains(&word)))?, random.pick(SCALARS)?.to_owned()),
        7 | 8 => {
            let types = shaped_types(text);
            let new = if random.below(2) == 0 { like(&types, random)? } else { random.pick(SHAPED)?.to_owned() };
            (random.pick(&types)?, new)
        }
        9 => {
            let has_dot = random.below(2) == 0;
            let bare = words(text, |word| word.starts_with(char::is_alphabetic) && word.contains('.') == has_dot);
            (random.pick(&bare)?, like(&bare, random)?)
        }
        10 => {
            let items: Vec<_> =
                runs(text, |c| !",()[]{}\n".contains(c)).filter(|at| text[at.end..].starts_with(',')).collect();
            let item = random.pick(&items).map(|at| at.start..at.end + 1)?;
            (item.clone(), text[item].repeat(2 * random.below(2)))
        }
        _ => {
            let mut lines: Vec<&str> = text.lines().collect();
            let (from, to) = (random.below(lines.len()), random.below(lines.len()));
            let line = *lines.get(from)?;
            if random.below(3) > 0 {
                lines.remove(from);
            }
            if random.below(3) > 0 {
                lines.insert(to.min(lines.len()), line);
            }
            return Some(lines.join("\n"));
        }
    };
    // Changing all the spellings of a type at once keeps more programs valid.
    let is_type = text[place.clone()].ends_with('>') || SCALARS.contains(&&text[place.clone()]);
    if is_type && random.below(4) > 0 {
        return Some(text.replace(&text[place], &new));
    }
    Some([&text[..place.start], &new, &text[place.end..]].concat())
}
