//! What the type of an operand or result must be, and the types that follow from others.

use smallvec::SmallVec;

use super::{Arity, OpDef};
use crate::{Attr, Ir, OpKind, OpState, Type};

/// What the type of an operand or result must be. A string names another operand, result or typed attribute.
///
/// A rule that fixes the type lets the custom form and the builder leave it out.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum TypeRule {
    /// Any type.
    Any,
    /// `index`.
    Index,
    /// `i1`.
    I1,
    /// `i32`.
    I32,
    /// `i64`.
    I64,
    /// The type that the function returns.
    Exactly(fn() -> Type),
    /// A ranked or unranked tensor.
    AnyTensor,
    /// A ranked tensor.
    RankedTensor,
    /// A ranked or unranked memref.
    AnyMemRef,
    /// A ranked memref.
    RankedMemRef,
    /// A vector of any rank.
    AnyVector,
    /// A tensor, memref or vector.
    Shaped,
    /// A type that passes the test. The text completes "operand #0 must be ...".
    Is(fn(Type) -> bool, &'static str),
    /// The type of that field. Either of the two can be inferred from the other.
    SameAs(&'static str),
    /// The element type of that field.
    ElementOf(&'static str),
    /// The shape of that field with `i1` elements.
    BoolLike(&'static str),
    /// What the function makes of that field's type, which is not verified yet.
    DerivedFrom(&'static str, fn(Type) -> Option<Type>),
}

/// A field of an op, by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FieldRef {
    /// Operand fields come first, then result fields.
    Value(usize),
    Attr(usize),
}

impl FieldRef {
    pub(crate) fn find(def: &OpDef, name: &str) -> Option<FieldRef> {
        let value = def.operands.iter().chain(def.results).position(|field| field.name == name).map(Self::Value);
        value.or_else(|| def.attrs.iter().position(|field| field.name == name).map(Self::Attr))
    }
}

impl TypeRule {
    /// The field that the type depends on.
    pub(crate) fn source(self) -> Option<&'static str> {
        match self {
            Self::SameAs(name) | Self::ElementOf(name) | Self::BoolLike(name) | Self::DerivedFrom(name, _) => {
                Some(name)
            }
            _ => None,
        }
    }

    /// The one type that satisfies the rule, given the type of its source.
    #[inline]
    pub(crate) fn determine(self, source: Option<Type>) -> Option<Type> {
        match self {
            Self::Index => Some(Type::index()),
            Self::I1 => Some(Type::i1()),
            Self::I32 => Some(Type::i32()),
            Self::I64 => Some(Type::i64()),
            Self::Exactly(make) => Some(make()),
            Self::SameAs(_) => source,
            Self::ElementOf(_) => Some(source?.element()),
            Self::BoolLike(_) => source.map(|ty| if ty.is_shaped() { ty.with_element(Type::i1()) } else { Type::i1() }),
            Self::DerivedFrom(_, derive) => derive(source?),
            _ => None,
        }
    }

    /// Whether `ty` satisfies the rule; if not, what it should have been.
    #[inline]
    pub(crate) fn check(self, ty: Type, source: Option<Type>) -> Result<(), String> {
        let (holds, wanted) = match self {
            Self::Any => return Ok(()),
            Self::AnyTensor => (ty.is_tensor(), "tensor of any type values"),
            Self::RankedTensor => (ty.is_tensor() && ty.rank().is_some(), "ranked tensor of any type values"),
            Self::AnyMemRef => (ty.is_memref(), "ranked or unranked memref of any type values"),
            Self::RankedMemRef => (ty.is_memref() && ty.rank().is_some(), "memref of any type values"),
            Self::AnyVector => (ty.is_vector(), "vector of any type values"),
            Self::Shaped => (ty.is_shaped(), "shaped of any type values"),
            Self::Is(test, wanted) => (test(ty), wanted),
            _ => {
                return match (self.determine(source), self.source()) {
                    (Some(wanted), _) if wanted == ty => Ok(()),
                    (Some(wanted), Some(name)) => Err(format!("'{wanted}' to match `{name}`")),
                    (Some(wanted), None) => Err(wanted.to_string()),
                    (None, Some(name)) if source.is_some() => Err(format!("a type that follows from `{name}`")),
                    (None, _) => Ok(()),
                };
            }
        };
        if holds { Ok(()) } else { Err(wanted.into()) }
    }
}

/// Fills in those of `types`, one per operand and result field, that follow from the others.
pub(crate) fn infer_types(kind: OpKind, types: &mut [Option<Type>], attr: impl Fn(&str) -> Option<Attr>) {
    let (def, sources) = (kind.def(), &kind.info().type_sources);
    loop {
        let mut progress = false;
        for (index, field) in def.operands.iter().chain(def.results).enumerate() {
            let source = match sources[index] {
                Some(FieldRef::Value(source)) => types[source],
                Some(FieldRef::Attr(source)) => attr(def.attrs[source].name).and_then(|attr| attr.ty()),
                None => None,
            };
            if types[index].is_none() {
                types[index] = field.rule.determine(source);
                progress |= types[index].is_some();
            } else if let (TypeRule::SameAs(_), Some(FieldRef::Value(other)), None) =
                (field.rule, sources[index], source)
            {
                types[other] = types[index];
                progress = true;
            }
        }
        if !progress || types.iter().all(Option::is_some) {
            return;
        }
    }
}

/// Gives `state` its result types. Optional and variadic results are left out.
pub(crate) fn infer_results(ir: &Ir, state: &mut OpState) -> Option<()> {
    let def = state.kind.def();
    if let Some(infer) = def.infer {
        state.results = infer(ir, state)?.into();
    } else if !def.results.is_empty() {
        let mut types: SmallVec<[Option<Type>; 8]> = SmallVec::new();
        let mut start = 0;
        for &size in &state.segments {
            types.push((size > 0).then(|| state.operands[start].ty(ir)));
            start += size as usize;
        }
        types.resize(def.operands.len() + def.results.len(), None);
        infer_types(state.kind, &mut types, |name| state.attr(name));
        let results = def.results.iter().zip(&types[def.operands.len()..]);
        state.results =
            results.filter(|(field, _)| field.arity == Arity::One).map(|(_, &ty)| ty).collect::<Option<_>>()?;
    }
    Some(())
}
