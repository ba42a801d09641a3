//! The calls of the host, and the types and attributes that cross with them.
//!
//! **Invariant:** what has come from the host goes back as its number. So it is the same object again, whatever stood for
//! it here.

use tenbuf::ir::hashbrown::HashMap;
use tenbuf::ir::{Attr, AttrKind, Diagnostic, Dict, Ident, Loc, Result, Severity, Type, assembly, with_stack};

use super::abi::{self, Host, Item, Line, NONE, Output, Question, Span, Text};
use super::stand_ins;

impl<T> Span<T> {
    pub(super) fn of(elements: &[T]) -> Self {
        Span { data: elements.as_ptr(), size: elements.len() }
    }

    /// # Safety
    /// It is valid for as long as the slice is used.
    pub(super) unsafe fn read(&self) -> &[T] {
        // SAFETY: it is not null, and the caller vouches for the rest.
        if self.size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.data, self.size) } }
    }
}

/// The host's number for the op or argument that `loc` belongs to.
pub(super) fn origin(loc: Loc) -> u32 {
    assembly::ordinal(loc).unwrap_or(NONE)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Ours {
    Attr(Attr),
    Type(Type),
}

pub(super) struct Link {
    host: Host,
    /// By the host's number.
    items: Vec<Option<Ours>>,
    numbers: HashMap<Ours, u32>,
}

// SAFETY: the host may be called from any thread, one at a time, and a link is not `Sync`.
unsafe impl Send for Link {}

impl Link {
    /// # Safety
    /// The functions of `host` do as they are described for as long as the link lives.
    pub(super) unsafe fn new(host: Host) -> Self {
        Link { host, items: Vec::new(), numbers: HashMap::new() }
    }

    pub(super) fn ask(&self, question: Question) -> Option<u32> {
        Some((self.host.answer)(self.host.context, &question)).filter(|&item| item != NONE)
    }

    pub(super) fn deliver(&self, output: &Output) {
        (self.host.deliver)(self.host.context, output);
    }

    pub(super) fn diagnose(&self, diagnostic: &Diagnostic) {
        let advice: Vec<String> = diagnostic.advice().iter().map(|text| format!("help: {text}")).collect();
        let line = |loc, text: &str| Line { origin: origin(loc), text: Span::of(text.as_bytes()) };
        let mut lines = vec![line(diagnostic.loc(), diagnostic.message())];
        lines.extend(diagnostic.notes().iter().map(|(loc, text)| line(*loc, text)));
        lines.extend(advice.iter().map(|text| line(diagnostic.loc(), text)));
        let severity = match diagnostic.severity() {
            Severity::Error => abi::Severity::Error,
            Severity::Warning => abi::Severity::Warning,
            _ => abi::Severity::Remark,
        };
        (self.host.diagnose)(self.host.context, severity, Span::of(&lines));
    }

    fn remember(&mut self, item: u32, ours: Ours) {
        self.items.resize(self.items.len().max(item as usize + 1), None);
        self.items[item as usize].get_or_insert(ours);
        self.numbers.entry(ours).or_insert(item);
    }
}

/// From the host. An error is the text of a type that cannot be read.
impl Link {
    pub(super) fn attr(&mut self, item: u32) -> Result<Attr, String> {
        let Ours::Attr(attr) = self.item(item)? else { panic!("the host gives a type for an attribute") };
        Ok(attr)
    }

    pub(super) fn ty(&mut self, item: u32) -> Result<Type, String> {
        let Ours::Type(ty) = self.item(item)? else { panic!("the host gives an attribute for a type") };
        Ok(ty)
    }

    pub(super) fn name(&mut self, item: u32) -> Result<&'static str, String> {
        let name = self.attr(item)?;
        name.as_str().ok_or_else(|| format!("the name {name} is not UTF-8"))
    }

    fn item(&mut self, item: u32) -> Result<Ours, String> {
        if let Some(&Some(ours)) = self.items.get(item as usize) {
            return Ok(ours);
        }
        let ours = with_stack(|| self.fetch(item))?;
        self.remember(item, ours);
        Ok(ours)
    }

    fn fetch(&mut self, item: u32) -> Result<Ours, String> {
        // SAFETY: each span is read before the host is called again.
        let (bytes_of, parts_of) =
            (|it: Text| unsafe { it.read() }.to_vec(), |it: Span<u32>| unsafe { it.read() }.to_vec());
        let text_of = |it: Text| String::from_utf8_lossy(&bytes_of(it)).into_owned();
        Ok(match (self.host.describe)(self.host.context, item) {
            Item::String { bytes } => Ours::Attr(Attr::byte_string(&bytes_of(bytes), None)),
            Item::Attribute { text } => {
                // The text of a dialect's attribute need not tell it from another.
                let is_taken = |attr: Attr| attr.as_dialect().is_some() && self.numbers.contains_key(&Ours::Attr(attr));
                let parsed = Attr::parse(&text_of(text)).ok().filter(|&attr| !is_taken(attr));
                Ours::Attr(parsed.unwrap_or_else(|| stand_ins::attribute(item)))
            }
            Item::Dictionary { parts } => {
                let mut entries = Vec::new();
                for entry in parts_of(parts).chunks(2) {
                    entries.push((Ident::new(self.name(entry[0])?), self.attr(entry[1])?));
                }
                Ours::Attr(Attr::dict(Dict::new(entries)))
            }
            Item::Array { parts } => {
                let elements: Result<Vec<_>, _> = parts_of(parts).into_iter().map(|part| self.attr(part)).collect();
                Ours::Attr(Attr::array(&elements?))
            }
            Item::TypeAttribute { held } => Ours::Attr(Attr::of_type(self.ty(held)?)),
            Item::Weights { tensor } => Ours::Attr(stand_ins::weights(item, self.ty(tensor)?)),
            Item::Opaque => Ours::Attr(stand_ins::attribute(item)),
            Item::Type { text } => {
                // Nothing may stand in for a type that could be a tensor's: its ops would miss the analysis.
                let text = text_of(text);
                let ty = Type::parse(&text).map_err(|cause| format!("cannot read the type '{text}': {cause}"))?;
                let is_taken = ty.as_dialect().is_some() && self.numbers.contains_key(&Ours::Type(ty));
                Ours::Type(if is_taken { stand_ins::ty(item) } else { ty })
            }
            Item::Function { inputs, parts } => {
                let types = parts_of(parts).into_iter().map(|part| self.ty(part)).collect::<Result<Vec<_>, _>>()?;
                Ours::Type(Type::function(&types[..inputs], &types[inputs..]))
            }
            Item::TensorLike { buffer } => Ours::Type(stand_ins::tensor_like(item, self.ty(buffer)?)),
            Item::BufferLike => Ours::Type(stand_ins::buffer_like(item)),
        })
    }
}

/// To the host. An error names what it does not take.
impl Link {
    pub(super) fn attr_number(&mut self, attr: Attr) -> Result<u32, String> {
        if let Some(&number) = self.numbers.get(&Ours::Attr(attr)) {
            return Ok(number);
        }
        let mut parts = Vec::new();
        let text;
        let item = match *attr.kind() {
            AttrKind::Str { bytes, ty: None } => Item::String { bytes: Span::of(bytes) },
            AttrKind::Type(ty) => Item::TypeAttribute { held: self.type_number(ty)? },
            AttrKind::Dict(dict) => {
                for &(name, value) in dict.entries() {
                    parts.push(self.attr_number(Attr::string(name.as_str()))?);
                    parts.push(with_stack(|| self.attr_number(value))?);
                }
                Item::Dictionary { parts: Span::of(&parts) }
            }
            AttrKind::Array(elements) => {
                for &element in elements {
                    parts.push(with_stack(|| self.attr_number(element))?);
                }
                Item::Array { parts: Span::of(&parts) }
            }
            _ => {
                text = attr.to_string();
                Item::Attribute { text: Span::of(text.as_bytes()) }
            }
        };
        self.define(Ours::Attr(attr), &item).ok_or_else(|| format!("MLIR does not take the attribute {attr}"))
    }

    pub(super) fn type_number(&mut self, ty: Type) -> Result<u32, String> {
        if let Some(&number) = self.numbers.get(&Ours::Type(ty)) {
            return Ok(number);
        }
        let mut parts = Vec::new();
        let text;
        let item = match ty.signature() {
            Some((inputs, results)) => {
                for &part in inputs.iter().chain(results) {
                    parts.push(self.type_number(part)?);
                }
                Item::Function { inputs: inputs.len(), parts: Span::of(&parts) }
            }
            None => {
                text = ty.to_string();
                Item::Type { text: Span::of(text.as_bytes()) }
            }
        };
        self.define(Ours::Type(ty), &item).ok_or_else(|| format!("MLIR does not take the type '{ty}'"))
    }

    fn define(&mut self, ours: Ours, item: &Item) -> Option<u32> {
        let number = Some((self.host.define)(self.host.context, item)).filter(|&number| number != NONE)?;
        self.remember(number, ours);
        Some(number)
    }
}
