//! Ops that make, keep and free buffers.

use tenbuf_ir::AttrKind;
use tenbuf_ir::decl::*;

use super::verify_alignment;

const FLAT: TypeRule = TypeRule::Is(|ty| ty.is_memref() && ty.rank() == Some(1), "1D memref of any type values");

const ALLOCATION: &str = "`(` $dynamic_sizes `)` (`` `[` $symbol_operands^ `]`)? attr-dict `:` type($memref)";

op! {
    /// A new buffer on the heap.
    pub struct Alloc = "memref.alloc" {
        operands: { dynamic_sizes: [Index], symbol_operands: [Index] },
        results: { memref: RankedMemRef },
        optional: { alignment: I64Attr },
        traits: [Allocates("memref"), Named("alloc")],
        format: ALLOCATION,
        parse: parse_allocation,
        verify: verify_allocation,
    }

    /// A new buffer on the stack, which lasts until control leaves the enclosing allocation scope.
    pub struct Alloca = "memref.alloca" {
        operands: { dynamic_sizes: [Index], symbol_operands: [Index] },
        results: { memref: RankedMemRef },
        optional: { alignment: I64Attr },
        traits: [AllocatesOnStack("memref"), Named("alloca")],
        format: ALLOCATION,
        parse: parse_allocation,
        verify: verify_allocation,
    }

    /// A buffer of another size that starts with the elements of `source`, which it frees.
    pub struct Realloc = "memref.realloc" {
        operands: { source: FLAT, dynamic_result_size: Optional(Index) },
        results: { result: FLAT },
        optional: { alignment: I64Attr },
        traits: [Reads("source"), Frees("source"), Allocates("result")],
        format: "$source (`(` $dynamic_result_size^ `)`)? attr-dict `:` type($source) `to` type($result)",
        verify: verify_realloc,
    }

    /// Frees a buffer on the heap.
    pub struct Dealloc = "memref.dealloc" {
        operands: { memref: AnyMemRef },
        traits: [Frees("memref")],
        format: "$memref attr-dict `:` type($memref)",
    }

    /// A region whose stack allocations end with it.
    pub struct AllocaScope = "memref.alloca_scope" {
        results: { results: [Any] },
        regions: { body_region: One },
        traits: [AllocationScope, RecursiveEffects, ImplicitTerminator("memref.alloca_scope.return")],
        parse: parse_scope,
        print: print_scope,
        verify: verify_scope,
    }

    /// Ends a `memref.alloca_scope` and gives it its results.
    pub struct AllocaScopeReturn = "memref.alloca_scope.return" {
        operands: { results: [Any] },
        traits: [Pure, ReturnLike, Parent(&["memref.alloca_scope"])],
        format: "attr-dict ($results^ `:` type($results))?",
    }

    /// A named buffer that lasts as long as the program.
    pub struct Global = "memref.global" {
        attrs: { sym_name: SymbolNameAttr, r#type: TypeAttr },
        optional: { sym_visibility: StrAttr, initial_value: AnyAttr, constant: UnitAttr, alignment: I64Attr },
        format: "($sym_visibility^)? (`constant` $constant^)? $sym_name `:` \
                 custom<TypeAndContents>($type, $initial_value) attr-dict",
        directives: [Directive::new("TypeAndContents", parse_contents, print_contents)],
        verify: verify_global,
    }

    /// The buffer of a `memref.global`.
    pub struct GetGlobal = "memref.get_global" {
        results: { result: Is(is_static_memref, "statically shaped memref of any type values") },
        attrs: { name: FlatSymbolRefAttr },
        traits: [Pure],
        format: "$name `:` type($result) attr-dict",
        verify_symbols: verify_global_use,
    }
}

fn is_static_memref(ty: Type) -> bool {
    ty.is_memref() && ty.has_static_shape()
}

/// How many symbols the layout of `ty` has.
fn layout_symbols(ty: Type) -> usize {
    match ty.layout() {
        None => 0,
        Some(layout) => match (layout.as_affine_map(), ty.strides_and_offset()) {
            (Some(map), _) => map.symbols(),
            (None, Some((strides, offset))) => strides.into_iter().chain([offset]).filter(|&it| it == DYNAMIC).count(),
            (None, None) => 0,
        },
    }
}

fn verify_allocation(ir: &Ir, op: Op) -> Result<()> {
    let ty = op.result(ir, 0).ty(ir);
    let (sizes, symbols) = (op.field(ir, "dynamic_sizes").len(), op.field(ir, "symbol_operands").len());
    ensure!(
        ir,
        op,
        sizes == ty.dynamic_dims(),
        "dimension operand count does not equal memref dynamic dimension count"
    );
    let wanted = layout_symbols(ty);
    ensure!(
        ir,
        op,
        symbols == wanted,
        "symbol operand count does not equal memref symbol count: expected {wanted}, got {symbols}"
    );
    verify_alignment(ir, op)
}

fn verify_realloc(ir: &Ir, op: Op) -> Result<()> {
    let (from, to) = (Realloc(op).source(ir).ty(ir), Realloc(op).result(ir).ty(ir));
    ensure!(ir, op, from.has_identity_layout(), "unsupported layout for source memref type '{from}'");
    ensure!(ir, op, to.has_identity_layout(), "unsupported layout for result memref type '{to}'");
    ensure!(
        ir,
        op,
        from.memory_space() == to.memory_space(),
        "different memory spaces specified for '{from}' and '{to}'"
    );
    ensure!(ir, op, from.element() == to.element(), "different element types specified for '{from}' and '{to}'");
    let is_sized = Realloc(op).dynamic_result_size(ir).is_some();
    ensure!(ir, op, is_sized || to.has_static_shape(), "missing dimension operand for result type '{to}'");
    ensure!(ir, op, !is_sized || !to.has_static_shape(), "unnecessary dimension operand for result type '{to}'");
    verify_alignment(ir, op)
}

fn parse_scope(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    state.results.extend(p.arrow_types()?);
    let region = p.region(&[])?;
    p.ensure_terminator(state.kind, region, state.loc);
    state.regions.push(region);
    p.attr_dict(state)
}

fn print_scope(p: &mut OpPrinter, op: Op) {
    let ir = p.ir();
    let results = op.results(ir);
    p.text(" ");
    if !results.is_empty() {
        p.text(" -> (");
        p.types_of(results);
        p.text(")");
    }
    p.text(" ");
    p.region(op.region(ir, 0), RegionStyle::BODY.terminators(!results.is_empty()));
    p.attr_dict(op, &[]);
}

fn verify_scope(ir: &Ir, op: Op) -> Result<()> {
    let body = op.region(ir, 0).entry(ir).ok_or_else(|| op.error(ir, "expects a region with one block"))?;
    ensure!(ir, op, body.arguments(ir).is_empty(), "region should have no arguments");
    let returned = body.terminator(ir).operand_types(ir);
    ensure!(ir, op, returned.eq(op.result_types(ir)), "expects its region to return values of its result types");
    Ok(())
}

fn parse_contents(p: &mut OpParser, slots: &mut Slots) -> Result<()> {
    let (loc, ty) = (p.loc(), p.ty()?);
    if !is_static_memref(ty) {
        return Err(Diagnostic::error(loc, format!("type should be static shaped memref, but got '{ty}'")));
    }
    slots.set_attr(0, Attr::of_type(ty));
    if p.eat("=") {
        let tensor = Type::tensor(ty.dims(), ty.element());
        slots.set_attr(1, if p.eat("uninitialized") { Attr::unit() } else { p.attr_of_type(tensor)? });
    }
    Ok(())
}

fn print_contents(p: &mut OpPrinter, arguments: &Arguments) {
    let global = Global(arguments.op());
    let ty = global.r#type(p.ir());
    p.ty(ty);
    match arguments.attr(1) {
        Some(contents) if matches!(contents.kind(), AttrKind::Unit) => p.text(" = uninitialized"),
        Some(contents) => {
            p.text(" = ");
            p.attr_without_type(contents);
        }
        None => {}
    }
}

fn verify_global(ir: &Ir, op: Op) -> Result<()> {
    let ty = Global(op).r#type(ir);
    ensure!(ir, op, is_static_memref(ty), "type should be static shaped memref, but got '{ty}'");
    if let Some(contents) = Global(op).initial_value(ir).filter(|attr| !matches!(attr.kind(), AttrKind::Unit)) {
        let Some(found) = contents.ty().filter(|found| found.is_shaped()) else {
            return Err(op.error(ir, "initial value should be a unit or elements attribute"));
        };
        let fits = found.element() == ty.element() && found.shape() == ty.shape();
        ensure!(
            ir,
            op,
            fits,
            "initial value expected to have the shape and elements of '{ty}', but was of type '{found}'"
        );
    }
    let visibility = Global(op).sym_visibility(ir).unwrap_or("public");
    ensure!(
        ir,
        op,
        matches!(visibility, "public" | "private" | "nested"),
        "visibility expected to be one of [\"public\", \"private\", \"nested\"]"
    );
    verify_alignment(ir, op)
}

fn verify_global_use(ir: &Ir, op: Op, symbols: &Symbols) -> Result<()> {
    let (symbol, found) = (GetGlobal(op).name(ir), op.result(ir, 0).ty(ir));
    let name = symbol.as_str();
    let Some(global) = symbols.find(ir, op, symbol).and_then(|global| global.cast::<Global>(ir)) else {
        return Err(op.error(ir, format_args!("'{name}' does not reference a valid global memref")));
    };
    let wanted = global.r#type(ir);
    ensure!(
        ir,
        op,
        found == wanted,
        "result type '{found}' does not match type '{wanted}' of the global memref @{name}"
    );
    Ok(())
}

/// Reads [`ALLOCATION`], and the `alignment = 64` that MLIR after 22 writes before the attributes.
fn parse_allocation(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let sizes = p.operands_in("(", ")")?;
    let symbols = if p.at("[") { p.operands_in("[", "]")? } else { Vec::new() };
    let mut alignment = None;
    if p.eat("alignment") {
        p.expect("=")?;
        alignment = Some(Attr::i64(p.integer()?));
    }
    p.attr_dict(state)?;
    alignment.into_iter().for_each(|alignment| state.set_attr("alignment", alignment));
    p.expect(":")?;
    state.results.push(p.ty()?);
    for group in [sizes, symbols] {
        state.group(&p.resolve_all(&group, Type::index())?);
    }
    Ok(())
}
