//! Tokens, values and groups.

use tenbuf_ir::{Attr, DialectSyntax, Type, inventory};

const VALUE: &str = "async.value";

inventory::submit! { DialectSyntax::ty("async.token", |_| Ok(Vec::new()), |_, _| {}) }
inventory::submit! { DialectSyntax::ty("async.group", |_| Ok(Vec::new()), |_, _| {}) }
inventory::submit! {
    DialectSyntax::ty(
        VALUE,
        |parser| Ok(vec![Attr::of_type(parser.angled(|parser| parser.ty())?)]),
        |params, printer| printer.angled("", |printer| printer.attr(params[0])),
    )
}

/// `!async.token`: that a task has ended.
pub fn token_type() -> Type {
    Type::dialect("async.token", &[])
}

/// `!async.group`: tokens and values to be awaited together.
pub fn group_type() -> Type {
    Type::dialect("async.group", &[])
}

/// `!async.value<payload>`: a value that a task will yield.
pub fn value_type(payload: Type) -> Type {
    Type::dialect(VALUE, &[Attr::of_type(payload)])
}

/// What an `!async.value` holds.
pub fn payload(ty: Type) -> Option<Type> {
    ty.as_dialect().filter(|item| item.name.as_str() == VALUE)?.params.first()?.as_type()
}

pub(crate) fn is_handle(ty: Type) -> bool {
    ty == token_type() || payload(ty).is_some()
}
