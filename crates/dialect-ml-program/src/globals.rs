//! Globals, their loads and stores, and the tokens that order those in a graph.

use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::{Effect, EffectKind, Effects};
use tenbuf_ir::smallvec::{SmallVec, smallvec};
use tenbuf_ir::{DialectSyntax, inventory, register_model};

const TOKEN: &str = "ml_program.token";
const EXTERN: &str = "ml_program.extern";

inventory::submit! { DialectSyntax::ty(TOKEN, |_| Ok(Vec::new()), |_, _| {}) }
inventory::submit! {
    DialectSyntax::attr(EXTERN, |_| Ok(Vec::new()), |_, _| {})
        .aliased("extern")
        .typed(|_, written| written.filter(|&ty| ty != Type::none()))
}

/// `!ml_program.token`.
pub fn token_type() -> Type {
    Type::dialect(TOKEN, &[])
}

/// Whether `value` is `#ml_program.extern`, which stands for contents that are supplied from outside.
pub fn is_extern(value: Attr) -> bool {
    value.as_dialect().is_some_and(|item| item.name.as_str() == EXTERN)
}

op! {
    /// A variable or a constant of the module.
    pub struct Global = "ml_program.global" {
        attrs: { sym_name: SymbolNameAttr, r#type: TypeAttr },
        optional: { is_mutable: UnitAttr, value: AnyAttr, sym_visibility: StrAttr },
        format: "custom<Visibility>($sym_visibility) (`mutable` $is_mutable^)? $sym_name `` \
                 custom<InitialValue>($value) `:` $type attr-dict",
        directives: [VISIBILITY, INITIAL_VALUE],
        verify: verify_global,
    }

    /// What a global holds now.
    pub struct GlobalLoad = "ml_program.global_load" {
        results: { result: Any },
        attrs: { global: SymbolRefAttr },
        format: "$global `:` type($result) attr-dict",
        verify_symbols: verify_access,
        names: name_after_global,
    }

    /// The value of an immutable global.
    pub struct GlobalLoadConst = "ml_program.global_load_const" {
        results: { result: Any },
        attrs: { global: SymbolRefAttr },
        traits: [Pure],
        format: "$global `:` type($result) attr-dict",
        verify_symbols: verify_access,
        names: name_after_global,
    }

    /// What a global holds once the ops that made the tokens have run.
    pub struct GlobalLoadGraph = "ml_program.global_load_graph" {
        operands: { consumeTokens: [Exactly(token_type)] },
        results: { result: Any, produceToken: Exactly(token_type) },
        attrs: { global: SymbolRefAttr },
        format: "$global `` custom<Ordering>($consumeTokens, type($produceToken)) `:` type($result) attr-dict",
        directives: [ORDERING],
        verify_symbols: verify_access,
        names: name_by_fields,
    }

    /// Puts a value in a mutable global.
    pub struct GlobalStore = "ml_program.global_store" {
        operands: { value: Any },
        attrs: { global: SymbolRefAttr },
        traits: [SideEffect],
        format: "$global `=` $value `:` type($value) attr-dict",
        verify_symbols: verify_access,
    }

    /// Puts a value in a mutable global once the ops that made the tokens have run.
    pub struct GlobalStoreGraph = "ml_program.global_store_graph" {
        operands: { value: Any, consumeTokens: [Exactly(token_type)] },
        results: { produceToken: Exactly(token_type) },
        attrs: { global: SymbolRefAttr },
        traits: [SideEffect],
        format: "$global `=` $value `` custom<Ordering>($consumeTokens, type($produceToken)) `:` type($value) attr-dict",
        directives: [ORDERING],
        verify_symbols: verify_access,
    }

    /// A token that waits for nothing.
    pub struct Token = "ml_program.token" {
        results: { token: Exactly(token_type) },
        traits: [Pure],
        format: "attr-dict",
    }
}

struct LoadEffects;
register_model!(Effects: LoadEffects => GlobalLoad, GlobalLoadGraph);

impl Effects for LoadEffects {
    fn effects(&self, _: &Ir, _: Op) -> SmallVec<[Effect; 4]> {
        smallvec![Effect::new(EffectKind::Read, None)]
    }
}

const VISIBILITIES: [&str; 3] = ["public", "private", "nested"];

const VISIBILITY: Directive = Directive::new(
    "Visibility",
    |p, slots| {
        let word = VISIBILITIES.into_iter().find(|word| p.eat(word));
        slots.set_attr(0, Attr::string(word.ok_or_else(|| p.error("expected 'public', 'private', or 'nested'"))?));
        Ok(())
    },
    |p, arguments| p.text(arguments.attr(0).and_then(Attr::as_str).unwrap_or("public")),
);

/// `(value)`, or nothing.
const INITIAL_VALUE: Directive = Directive::new(
    "InitialValue",
    |p, slots| {
        if !p.eat("(") {
            return Ok(());
        }
        slots.set_attr(0, p.attr()?);
        p.expect(")")
    },
    |p, arguments| {
        if let Some(value) = arguments.attr(0) {
            p.text("(");
            p.attr(value);
            p.text(")");
        }
    },
);

/// `ordering(%a, %b -> type)`, with `()` for no tokens.
const ORDERING: Directive = Directive::new("Ordering", parse_ordering, |p, arguments| {
    p.text(" ordering(");
    match arguments.values(0) {
        [] => p.text("()"),
        tokens => p.values(tokens),
    }
    p.text(" -> ");
    p.types_of(arguments.values(1));
    p.text(")");
});

fn parse_ordering(p: &mut OpParser, slots: &mut Slots) -> Result<()> {
    p.expect("ordering")?;
    p.expect("(")?;
    if p.eat("(") {
        p.expect(")")?;
    } else {
        p.operands()?.into_iter().for_each(|token| slots.add_operand(0, token));
    }
    p.expect("->")?;
    slots.add_type(1, p.ty()?);
    p.expect(")")
}

fn name_after_global(ir: &Ir, op: Op, name: &mut dyn FnMut(Value, &str)) {
    if let Some(leaf) = op.attr(ir, "global").and_then(|global| global.as_symbol_path()?.last()) {
        name(op.result(ir, 0), leaf.as_str());
    }
}

fn verify_global(ir: &Ir, op: Op) -> Result<()> {
    let global = Global(op);
    let visibility = global.sym_visibility(ir).unwrap_or("public");
    ensure!(ir, op, VISIBILITIES.contains(&visibility), "visibility expected to be one of {VISIBILITIES:?}");
    let has_contents = global.is_mutable(ir).is_some() || global.value(ir).is_some();
    ensure!(ir, op, has_contents, "immutable global must have an initial value");
    Ok(())
}

/// Whether `op` stores to a global.
pub(crate) fn is_store(ir: &Ir, op: Op) -> bool {
    op.is::<GlobalStore>(ir) || op.is::<GlobalStoreGraph>(ir)
}

fn verify_access(ir: &Ir, op: Op, symbols: &Symbols) -> Result<()> {
    let Some(name) = op.attr(ir, "global") else { return Ok(()) };
    // Only the plain load and store look beyond the nearest symbol table.
    let reach = if op.is::<GlobalLoad>(ir) || op.is::<GlobalStore>(ir) { usize::MAX } else { 1 };
    let found = op.ancestors(ir).take(reach).find_map(|from| symbols.resolve(ir, from, name)?.cast::<Global>(ir));
    let global = found.ok_or_else(|| op.error(ir, format!("undefined global: {name}")))?;
    let (held, mutable) = (global.r#type(ir), global.is_mutable(ir).is_some());
    if is_store(ir, op) {
        let ty = op.operand(ir, 0).ty(ir);
        ensure!(ir, op, mutable, "cannot store to an immutable global {name}");
        ensure!(ir, op, ty == held, "cannot store to a global typed '{held}' from '{ty}'");
    } else {
        let ty = op.result(ir, 0).ty(ir);
        ensure!(ir, op, !(mutable && op.is::<GlobalLoadConst>(ir)), "cannot load as const from mutable global {name}");
        ensure!(ir, op, ty == held, "cannot load from global typed '{held}' as '{ty}'");
    }
    Ok(())
}
