//! A kind of op, and what is worked out once from its declaration.

use std::ops::Range;

use once_cell::sync::OnceCell;

use crate::decl::{Arity, Field, FieldRef, OpDef, Trait};
use crate::format::Format;
use crate::ident::same_name;
use crate::interfaces::EffectKind;
use crate::{Attr, Dict, Ident, Op, OpState};

/// A kind of op, such as `tensor.insert`. Comparing two is comparing pointers.
#[derive(Clone, Copy)]
pub struct OpKind(&'static OpDef);

inventory::collect!(OpKind);

/// A typed view of an op, as [`op!`](crate::op) declares it.
pub trait OpView: Copy {
    /// The op's full name.
    const NAME: &'static str;
    /// The op's kind.
    fn kind() -> OpKind;
    /// Views `op`, which must be of this kind.
    fn wrap(op: Op) -> Self;
}

impl PartialEq for OpKind {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for OpKind {}

impl std::hash::Hash for OpKind {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl std::fmt::Debug for OpKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// How a flat list of operands or results divides among the declared fields.
pub(crate) enum Grouping {
    /// One value per field.
    Fixed,
    /// The field at this position takes the values that the others leave.
    OneVariadic { fields: usize, at: usize },
    /// The fields at these positions share the values that the others leave, equally.
    Shared { fields: usize, variadic: Vec<usize> },
    /// An attribute gives the size of each field.
    Sized,
}

impl Grouping {
    pub(crate) const OPERAND_SIZES: &'static str = "operandSegmentSizes";
    pub(crate) const RESULT_SIZES: &'static str = "resultSegmentSizes";

    fn of(fields: &[Field], forced: bool, same_size: bool) -> Self {
        let variadic: Vec<usize> = (0..fields.len()).filter(|&index| fields[index].arity != Arity::One).collect();
        match variadic.len() {
            _ if forced => Self::Sized,
            0 => Self::Fixed,
            1 => Self::OneVariadic { fields: fields.len(), at: variadic[0] },
            _ if !same_size => Self::Sized,
            _ => Self::Shared { fields: fields.len(), variadic },
        }
    }

    #[inline(always)]
    pub(crate) fn range(
        &self,
        index: usize,
        count: usize,
        sizes: impl FnOnce() -> Option<&'static [i32]>,
    ) -> Range<usize> {
        match self {
            Self::Fixed => index..index + 1,
            Self::OneVariadic { fields, at } => {
                let start = |index: usize| if index > *at { index + count - fields } else { index };
                start(index)..start(index + 1)
            }
            Self::Shared { fields, variadic } => {
                let size = (count + variadic.len() - fields) / variadic.len();
                let before = variadic.iter().take_while(|&&field| field < index).count();
                let start = index - before + before * size;
                start..start + if variadic.get(before) == Some(&index) { size } else { 1 }
            }
            Self::Sized => {
                let sizes = sizes().expect("a verified op has its segment sizes");
                let start = sizes[..index].iter().map(|&size| size as usize).sum();
                start..start + sizes[index] as usize
            }
        }
    }
}

pub(crate) struct OpInfo {
    /// The op's place in the model tables.
    pub(crate) index: Option<usize>,
    pub(crate) operands: Grouping,
    pub(crate) results: Grouping,
    pub(crate) fixed_regions: usize,
    /// The op that its custom form may leave out at the end of a region.
    pub(crate) terminator: Option<OpKind>,
    /// For each operand and result field, the field that its type depends on.
    pub(crate) type_sources: Vec<Option<FieldRef>>,
    /// The name of each declared attribute.
    pub(crate) attr_names: Vec<Ident>,
    pub(crate) defaults: Dict,
    pub(crate) operand_sizes: Ident,
    /// Its dialect, and the name that it has where that is the default.
    pub(crate) short_name: Option<(&'static str, &'static str)>,
    /// What its traits say that it does, and to which operand field or else to its results. None if they do not say.
    pub(crate) effects: Option<Vec<(EffectKind, Option<usize>)>>,
    /// The operand fields that [`Trait::ViewOf`] and [`Trait::DestinationStyle`] name.
    pub(crate) viewed: Option<usize>,
    /// The operand field of [`Trait::ShiftsAddress`].
    pub(crate) shift: Option<usize>,
    pub(crate) destinations: Option<usize>,
    format: OnceCell<Format>,
}

impl OpInfo {
    fn new(kind: OpKind) -> Self {
        let def = kind.def();
        let same_size = kind.has(Trait::SameVariadicSize);
        let source = |name| FieldRef::find(def, name).unwrap_or_else(|| panic!("{} has no field `{name}`", def.name));
        let default = |text| Attr::parse(text).unwrap_or_else(|_| panic!("{} has a bad default: {text}", def.name));
        let operand = |name| kind.operand_field(name).unwrap_or_else(|| panic!("{} has no `{name}`", def.name));
        let (mut effects, mut viewed, mut shift, mut destinations) = (Vec::new(), None, None, None);
        for &declared in def.traits {
            match declared {
                Trait::Reads(field) => effects.push((EffectKind::Read, Some(operand(field)))),
                Trait::Writes(field) => effects.push((EffectKind::Write, Some(operand(field)))),
                Trait::Frees(field) => effects.push((EffectKind::Free, Some(operand(field)))),
                Trait::Allocates(_) => effects.push((EffectKind::Allocate, None)),
                Trait::AllocatesOnStack(_) => effects.push((EffectKind::AllocateOnStack, None)),
                Trait::ShiftsAddress(field) => shift = Some(operand(field)),
                Trait::ViewOf(field) => viewed = Some(operand(field)),
                Trait::DestinationStyle(field) => destinations = Some(operand(field)),
                _ => {}
            }
        }
        let is_known = !effects.is_empty() || kind.has(Trait::SideEffect) || kind.has(Trait::RecursiveEffects);
        OpInfo {
            short_name: def.name.split_once('.').filter(|(_, rest)| !rest.contains('.')),
            effects: is_known.then_some(effects),
            viewed,
            shift,
            destinations,
            index: super::index_of(def.name).filter(|_| def.registered),
            operands: Grouping::of(def.operands, kind.has(Trait::Segments), same_size),
            results: Grouping::of(def.results, false, same_size),
            fixed_regions: def.regions.iter().filter(|field| field.arity == Arity::One).count(),
            terminator: def.traits.iter().find_map(|it| match it {
                Trait::ImplicitTerminator(name) => super::find(name),
                _ => None,
            }),
            type_sources: def.operands.iter().chain(def.results).map(|field| field.rule.source().map(source)).collect(),
            attr_names: def.attrs.iter().map(|field| Ident::new(field.name)).collect(),
            defaults: Dict::new(def.attrs.iter().filter_map(|f| Some((Ident::new(f.name), default(f.default?))))),
            operand_sizes: Ident::new(Grouping::OPERAND_SIZES),
            format: OnceCell::new(),
        }
    }
}

impl OpKind {
    /// The kind that `def` declares.
    pub const fn new(def: &'static OpDef) -> Self {
        OpKind(def)
    }

    /// The full name, such as `tensor.insert`.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The part of the name before the first dot.
    pub fn dialect(self) -> &'static str {
        self.name().split_once('.').map_or("", |(dialect, _)| dialect)
    }

    /// Whether some crate declares the op.
    #[inline]
    pub fn is_registered(self) -> bool {
        self.0.registered
    }

    /// Whether the declaration lists this trait. A trait's argument is not compared.
    #[inline]
    pub fn has(self, wanted: Trait) -> bool {
        self.0.trait_bits & wanted.bit() != 0
    }

    /// The declared traits.
    pub fn traits(self) -> &'static [Trait] {
        self.0.traits
    }

    /// Whether the attribute called `name` is part of the op, rather than a discardable annotation.
    pub fn is_inherent(self, name: &str) -> bool {
        self.0.attrs.iter().any(|field| field.name == name)
            || (name == Grouping::OPERAND_SIZES && matches!(self.info().operands, Grouping::Sized))
            || (name == Grouping::RESULT_SIZES && matches!(self.info().results, Grouping::Sized))
    }

    /// The value that the attribute called `name` has when it is left out.
    pub fn default_attr(self, name: &str) -> Option<Attr> {
        self.info().defaults.get(name)
    }

    #[inline]
    pub(crate) fn def(self) -> &'static OpDef {
        self.0
    }

    #[inline]
    pub(crate) fn info(self) -> &'static OpInfo {
        self.0.info.get_or_init(|| Box::leak(Box::new(OpInfo::new(self))))
    }

    pub(crate) fn format(self) -> Option<&'static Format> {
        let text = self.0.format?;
        Some(self.info().format.get_or_init(|| Format::compile(self.0, text)))
    }

    #[inline]
    pub(crate) fn operand_field(self, name: &str) -> Option<usize> {
        self.0.operands.iter().position(|field| same_name(field.name, name))
    }

    /// `name`, interned; without a look-up if the op declares it.
    pub(crate) fn attr_name(self, name: &str) -> Ident {
        let declared = self.0.attrs.iter().position(|field| same_name(field.name, name));
        declared.map_or_else(|| Ident::new(name), |index| self.info().attr_names[index])
    }

    /// The attributes of `state`, with the defaults and the operand segment sizes.
    #[inline]
    pub(crate) fn complete_attrs(self, state: &mut OpState) -> Dict {
        let info = self.info();
        if matches!(info.operands, Grouping::Sized) && !state.segments.is_empty() {
            state.attrs.push((info.operand_sizes, Attr::i32_array(&state.segments)));
        }
        if state.attrs.is_empty() {
            return info.defaults;
        }
        Dict::new(info.defaults.entries().iter().chain(&state.attrs).copied())
    }
}
