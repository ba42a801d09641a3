//! The properties of an op, which from version 5 on are a bare list of values.
//!
//! `properties.txt` has the list for each op of MLIR 22. That of any other declared op follows from its declaration, by
//! the rule of MLIR's generator.
//!
//! | Word | It is |
//! |---|---|
//! | `name`, `name?` | An attribute, or one that may be absent |
//! | `name!` | A byte, for a unit attribute |
//! | `name#` | A number, for an `i32` |
//! | `name<` | In version 5, segment sizes as an attribute |
//! | `name>3` | From version 6 on, that many segment sizes as numbers |
//! | `*` | Values of other kinds, which are not known here |

use hashbrown::HashMap;
use once_cell::sync::Lazy;

use super::Bytecode;
use super::codes::since;
use super::cursor::Cursor;
use super::read_types::Decoder;
use super::write_attrs::Encoder;
use crate::registry::Grouping;
use crate::{Attr, Diagnostic, Dict, Ident, Loc, OpKind, Result};

pub(super) const UNKNOWN: &str = "*";

/// The words for an op of MLIR 22.
pub(super) fn upstream_layout(name: &str) -> Option<&'static str> {
    static UPSTREAM: Lazy<HashMap<&str, &str>> =
        Lazy::new(|| include_str!("properties.txt").lines().filter_map(|line| line.split_once(' ')).collect());
    UPSTREAM.get(name).copied()
}

/// The words for an op of this `kind`, if they are known.
pub(super) fn layout_of(kind: OpKind) -> Option<String> {
    let upstream = upstream_layout(kind.name()).map(String::from);
    upstream.or_else(|| kind.is_registered().then(|| declared_layout(kind))).filter(|words| words != UNKNOWN)
}

/// The name and the mark of each word of `layout`.
fn words(layout: &str) -> impl Iterator<Item = (&str, &str)> {
    layout.split_whitespace().map(|word| word.split_at(word.find(['?', '!', '#', '<', '>']).unwrap_or(word.len())))
}

/// Those of `attrs` that `layout` names, and the others.
pub(super) fn split_properties(layout: &str, attrs: Dict) -> (Dict, Dict) {
    let is_listed = |&(name, _): &(Ident, Attr)| words(layout).any(|(listed, _)| listed == name.as_str());
    let (properties, others): (Vec<_>, Vec<_>) = attrs.entries().iter().copied().partition(is_listed);
    (Dict::new(properties), Dict::new(others))
}

/// Whether some of `properties` are no attributes to MLIR, so that it would not take them from a dictionary.
pub(super) fn needs_list(layout: &str, properties: Dict) -> bool {
    words(layout).any(|(name, mark)| matches!(mark, "!" | "#") && properties.get(name).is_some())
}

impl Encoder {
    /// `properties` as `layout` lists them; none if one that it needs is missing.
    pub(super) fn listed_properties(&mut self, layout: &str, properties: Dict) -> Option<Bytecode> {
        let mut out = Bytecode::default();
        for (name, mark) in words(layout) {
            let value = properties.get(name);
            match mark {
                "" => out.count(self.attrs.number(value?)),
                "?" => out.flagged(value.map_or(0, |value| self.attrs.number(value)), value.is_some()),
                "!" => out.bytes(&[value.is_some_and(|flag| flag.as_bool() != Some(false)).into()]),
                "#" => out.number(value.map_or(Some(0), Attr::as_int)?.try_into().ok()?),
                "<" => {}
                _ => {
                    let sizes = value?.as_i32_array()?;
                    out.flagged(sizes.len(), false);
                    sizes.iter().for_each(|&size| out.count(size as usize));
                }
            }
        }
        Some(out)
    }
}

fn declared_layout(kind: OpKind) -> String {
    let (def, info) = (kind.def(), kind.info());
    let mut attrs: Vec<(&str, &str)> =
        def.attrs.iter().map(|it| (it.name, if it.required { "" } else { "?" })).collect();
    let mut segments = Vec::new();
    let groups =
        [(Grouping::OPERAND_SIZES, &info.operands, def.operands), (Grouping::RESULT_SIZES, &info.results, def.results)];
    for (name, _, fields) in groups.into_iter().filter(|(_, grouping, _)| matches!(grouping, Grouping::Sized)) {
        attrs.push((name, "<"));
        segments.push(format!("{name}>{}", fields.len()));
    }
    attrs.sort_unstable();
    attrs.into_iter().map(|(name, mark)| format!("{name}{mark}")).chain(segments).collect::<Vec<_>>().join(" ")
}

impl Decoder<'_> {
    /// The properties of an op called `name`, which `layout` lists.
    pub(super) fn properties(&mut self, name: &str, layout: Option<&str>, c: Cursor) -> Result<Dict> {
        let producer = &self.tables.producer;
        let undecoded = |why: &str| {
            let message = format!("cannot decode the properties of '{name}', as '{producer}' has written them: {why}");
            let cure = "write the bytecode with --emit-bytecode-version=4, which names them, or write generic text";
            Diagnostic::error(Loc::UNKNOWN, message).help(cure)
        };
        let layout = layout.ok_or_else(|| undecoded("only its dialect knows their names"))?;
        // An error with advice is about an attribute, not about the list.
        self.listed_properties(layout, c)
            .map_err(|cause| if cause.advice().is_empty() { undecoded(cause.message()) } else { cause })
    }

    fn listed_properties(&mut self, layout: &str, mut c: Cursor) -> Result<Dict> {
        let is_sparse = self.tables.version >= since::SPARSE_SEGMENTS;
        let mut entries = Vec::new();
        for (name, mark) in words(layout) {
            let value = match mark {
                "" => Some(self.attr(&mut c)?),
                "?" => {
                    let (index, is_there) = c.flagged()?;
                    is_there.then(|| self.attr_at(&c, index)).transpose()?
                }
                "!" => (c.byte()? != 0).then(Attr::unit),
                "#" => Some(Attr::i32(c.number()? as i32)),
                "<" => (!is_sparse).then(|| self.attr(&mut c)).transpose()?,
                _ => is_sparse.then(|| segment_sizes(&mut c, mark[1..].parse().unwrap_or(0))).transpose()?,
            };
            entries.extend(value.map(|value| (Ident::new(name), value)));
        }
        c.end("the list").map(|()| Dict::new(entries))
    }
}

/// `count` sizes: all in order, or those that are not zero, each with its index in its low bits.
fn segment_sizes(c: &mut Cursor, count: usize) -> Result<Attr> {
    let (given, is_sparse) = c.flagged()?;
    let index_bits = if is_sparse && given > 0 { c.number()?.min(8) } else { 0 };
    let mut sizes = vec![0; count];
    for position in 0..given {
        let number = c.number()?;
        let index = if is_sparse { number & ((1 << index_bits) - 1) } else { position };
        c.pick(&sizes, index, "segment")?;
        sizes[index as usize] = (number >> index_bits) as i32;
    }
    Ok(Attr::i32_array(&sizes))
}
