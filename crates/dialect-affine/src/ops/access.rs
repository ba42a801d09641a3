//! The ops that reach into a memref at the results of a map.

use tenbuf_ir::AffineMap;
use tenbuf_ir::decl::*;

use super::arity;
use super::syntax::{self, Inline};

op! {
    /// Reads one element.
    pub struct Load = "affine.load" {
        operands: { memref: RankedMemRef, indices: [Index] },
        results: { result: ElementOf("memref") },
        attrs: { map: AffineMapAttr },
        traits: [Reads("memref")],
        parse: parse_access::<false, false>,
        print: print_access,
        verify: verify_access,
    }

    /// Writes one element.
    pub struct Store = "affine.store" {
        operands: { value: ElementOf("memref"), memref: RankedMemRef, indices: [Index] },
        attrs: { map: AffineMapAttr },
        traits: [Writes("memref")],
        parse: parse_access::<true, false>,
        print: print_access,
        verify: verify_access,
    }

    /// Reads a block of elements.
    pub struct VectorLoad = "affine.vector_load" {
        operands: { memref: RankedMemRef, indices: [Index] },
        results: { result: AnyVector },
        attrs: { map: AffineMapAttr },
        traits: [Reads("memref")],
        parse: parse_access::<false, true>,
        print: print_access,
        verify: verify_access,
    }

    /// Writes a block of elements.
    pub struct VectorStore = "affine.vector_store" {
        operands: { value: AnyVector, memref: RankedMemRef, indices: [Index] },
        attrs: { map: AffineMapAttr },
        traits: [Writes("memref")],
        parse: parse_access::<true, true>,
        print: print_access,
        verify: verify_access,
    }

    /// Hints that an element is about to be used.
    pub struct Prefetch = "affine.prefetch" {
        operands: { memref: RankedMemRef, indices: [Index] },
        attrs: { isWrite: BoolAttr, localityHint: I32Attr, isDataCache: BoolAttr, map: AffineMapAttr },
        traits: [Reads("memref"), SideEffect],
        parse: parse_prefetch,
        print: print_prefetch,
        verify: verify_prefetch,
    }

    /// Starts a transfer. The source, destination and tag each come with the operands of their map; then comes a
    /// count, and maybe a stride and the count per stride.
    pub struct DmaStart = "affine.dma_start" {
        operands: { operands: [Any] },
        traits: [Reads("operands"), Writes("operands"), SideEffect],
        parse: |p, state| parse_dma(p, state, START_MAPS),
        print: |p, op| print_dma(p, op, START_MAPS),
        verify: |ir, op| verify_dma(ir, op, START_MAPS, &[1, 3]),
    }

    /// Waits for the transfer with this tag and count.
    pub struct DmaWait = "affine.dma_wait" {
        operands: { operands: [Any] },
        traits: [Reads("operands"), Writes("operands"), SideEffect],
        parse: |p, state| parse_dma(p, state, WAIT_MAPS),
        print: |p, op| print_dma(p, op, WAIT_MAPS),
        verify: |ir, op| verify_dma(ir, op, WAIT_MAPS, &[1]),
    }
}

const START_MAPS: &[&str] = &["src_map", "dst_map", "tag_map"];
const WAIT_MAPS: &[&str] = &["tag_map"];

/// Reads `%memref[%i + 1]` and sets the attribute `map`. The memref waits for its type.
fn parse_subscripted(p: &mut OpParser, state: &mut OpState, map: &str) -> Result<(Operand, Vec<Value>)> {
    let (memref, mut inline) = (p.operand()?, Inline::default());
    inline.list(p, "[", "]")?;
    let (attr, indices) = inline.finish(p)?;
    state.set_attr(map, attr);
    Ok((memref, indices))
}

/// Writes `%memref[%i + 1]`, from a memref and the operands that follow it.
fn print_subscripted(p: &mut OpPrinter, map: AffineMap, operands: &[Value]) {
    p.value(operands[0]);
    p.text("[");
    syntax::print_inline(p, map, map.results(), &operands[1..=arity(map)]);
    p.text("]");
}

fn parse_access<const STORES: bool, const VECTOR: bool>(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let mut stored = None;
    if STORES {
        stored = Some(p.operand()?);
        p.expect(",")?;
    }
    let (memref, indices) = parse_subscripted(p, state, "map")?;
    p.attr_dict(state)?;
    p.expect(":")?;
    let memref_type = p.ty()?;
    let ty = if VECTOR { p.expect(",").and_then(|()| p.ty())? } else { memref_type.element() };
    match stored {
        Some(value) => state.group(&[p.resolve(value, ty)?]),
        None => state.results.push(ty),
    }
    state.group(&[p.resolve(memref, memref_type)?]);
    state.group(&indices);
    Ok(())
}

/// The map of an access, and the operands from its memref on.
fn subscripted(ir: &Ir, op: Op) -> (AffineMap, &[Value]) {
    (Load(op).map(ir), &op.operands(ir)[op.field_slot(ir, "memref").position(ir)..])
}

/// The type of the vector that a vector access moves.
fn vector_type(ir: &Ir, op: Op) -> Option<Type> {
    let loaded = op.cast::<VectorLoad>(ir).map(|load| load.result(ir));
    loaded.or_else(|| Some(op.cast::<VectorStore>(ir)?.value(ir))).map(|vector| vector.ty(ir))
}

fn print_access(p: &mut OpPrinter, op: Op) {
    let ir = p.ir();
    let (map, operands) = subscripted(ir, op);
    p.text(" ");
    if op.results(ir).is_empty() {
        p.value(op.operand(ir, 0));
        p.text(", ");
    }
    print_subscripted(p, map, operands);
    p.attr_dict(op, &["map"]);
    p.text(" : ");
    p.types([operands[0].ty(ir)].into_iter().chain(vector_type(ir, op)));
}

fn verify_subscripts(ir: &Ir, op: Op, map: AffineMap, memref: Type) -> Result<()> {
    ensure!(
        ir,
        op,
        memref.is_memref() && memref.rank() == Some(map.results().len()),
        "affine map num results must equal memref rank"
    );
    Ok(())
}

fn verify_access(ir: &Ir, op: Op) -> Result<()> {
    let (map, operands) = subscripted(ir, op);
    let memref = operands[0].ty(ir);
    ensure!(ir, op, operands.len() - 1 == arity(map), "expects as many subscripts as affine map inputs");
    crate::scope::verify_operands(ir, op, &operands[1..], operands.len())?;
    let fits = vector_type(ir, op).is_none_or(|vector| vector.element() == memref.element());
    ensure!(ir, op, fits, "requires memref and vector types of the same elemental type");
    verify_subscripts(ir, op, map, memref)
}

/// Reads `, yes` or `, no`.
fn parse_choice(p: &mut OpParser, yes: &str, no: &str) -> Result<Attr> {
    p.expect(",")?;
    let is_yes = p.eat(yes);
    if is_yes || p.eat(no) { Ok(Attr::bool(is_yes)) } else { Err(p.error(format!("expected '{yes}' or '{no}'"))) }
}

fn parse_prefetch(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (memref, indices) = parse_subscripted(p, state, "map")?;
    state.set_attr("isWrite", parse_choice(p, "write", "read")?);
    [",", "locality", "<"].into_iter().try_for_each(|token| p.expect(token))?;
    state.set_attr("localityHint", p.attr_of_type(Type::i32())?);
    p.expect(">")?;
    state.set_attr("isDataCache", parse_choice(p, "data", "instr")?);
    p.attr_dict(state)?;
    p.expect(":")?;
    let ty = p.ty()?;
    state.group(&[p.resolve(memref, ty)?]);
    state.group(&indices);
    Ok(())
}

fn print_prefetch(p: &mut OpPrinter, op: Op) {
    let (ir, view) = (p.ir(), Prefetch(op));
    p.text(" ");
    print_subscripted(p, view.map(ir), op.operands(ir));
    p.text(if view.isWrite(ir) { ", write, locality<" } else { ", read, locality<" });
    p.int(view.localityHint(ir));
    p.text(if view.isDataCache(ir) { ">, data" } else { ">, instr" });
    p.attr_dict(op, &["map", "isWrite", "localityHint", "isDataCache"]);
    p.text(" : ");
    p.ty(view.memref(ir).ty(ir));
}

fn verify_prefetch(ir: &Ir, op: Op) -> Result<()> {
    let is_level = (0..=3).contains(&Prefetch(op).localityHint(ir));
    ensure!(ir, op, is_level, "attribute 'localityHint' failed to satisfy constraint: an integer from 0 to 3");
    verify_access(ir, op)
}

fn parse_dma(p: &mut OpParser, state: &mut OpState, maps: &[&str]) -> Result<()> {
    let mut accesses = Vec::new();
    for map in maps {
        accesses.push(parse_subscripted(p, state, map)?);
        p.expect(",")?;
    }
    let counts = p.operands()?;
    p.attr_dict(state)?;
    for (position, (memref, indices)) in accesses.into_iter().enumerate() {
        p.expect(if position == 0 { ":" } else { "," })?;
        let ty = p.ty()?;
        state.operands.push(p.resolve(memref, ty)?);
        state.operands.extend(indices);
    }
    state.operands.extend(p.resolve_all(&counts, Type::index())?);
    Ok(())
}

fn print_dma(p: &mut OpPrinter, op: Op, maps: &[&str]) {
    let (ir, mut rest, mut memrefs) = (p.ir(), op.operands(p.ir()), Vec::new());
    p.text(" ");
    for map in maps.iter().filter_map(|name| op.attr(ir, name)?.as_affine_map()) {
        print_subscripted(p, map, rest);
        p.text(", ");
        memrefs.push(rest[0]);
        rest = &rest[1 + arity(map)..];
    }
    p.values(rest);
    p.attr_dict(op, maps);
    p.text(" : ");
    p.types_of(&memrefs);
}

/// `counts` lists how many operands may follow the last subscript.
fn verify_dma(ir: &Ir, op: Op, maps: &[&str], counts: &[usize]) -> Result<()> {
    let mut rest = op.operands(ir);
    for name in maps {
        let map = op.attr(ir, name).and_then(|attr| attr.as_affine_map());
        let map = map.ok_or_else(|| op.error(ir, format!("requires an affine map in '{name}'")))?;
        ensure!(ir, op, rest.len() > arity(map), "incorrect number of operands");
        verify_subscripts(ir, op, map, rest[0].ty(ir))?;
        rest = &rest[1 + arity(map)..];
    }
    ensure!(ir, op, counts.contains(&rest.len()), "incorrect number of operands");
    let others = op.operand_types(ir).filter(|ty| !ty.is_index()).count();
    ensure!(ir, op, others == maps.len(), "subscripts and counts must have 'index' type");
    Ok(())
}
