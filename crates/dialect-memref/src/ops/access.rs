//! Ops that read and write the elements of buffers.

use tenbuf_ir::decl::*;

use super::verify_alignment;
use crate::shape::verify_indices;

enum_attr! {
    /// How an atomic update combines the old value with the new.
    pub enum AtomicKind: i64 {
        AddF = "addf", AddI = "addi", AndI = "andi", Assign = "assign", MaximumF = "maximumf", MaxNumF = "maxnumf",
        MaxS = "maxs", MaxU = "maxu", MinimumF = "minimumf", MinNumF = "minnumf", MinS = "mins", MinU = "minu",
        MulF = "mulf", MulI = "muli", OrI = "ori", XOrI = "xori",
    }
}

const NUMBERS: TypeRule = TypeRule::Is(
    |ty| ty.is_memref() && ty.rank().is_some() && (ty.element().is_signless() || ty.element().is_float()),
    "memref of signless integer or floating-point values",
);

op! {
    /// The element at `indices`.
    pub struct Load = "memref.load" {
        operands: { memref: RankedMemRef, indices: [Index] },
        results: { result: ElementOf("memref") },
        optional: { nontemporal: BoolAttr, alignment: I64Attr },
        traits: [Reads("memref")],
        format: "$memref `[` $indices `]` attr-dict `:` type($memref)",
        verify: verify_access,
        finish: drop_default_hint,
    }

    /// Sets the element at `indices`.
    pub struct Store = "memref.store" {
        operands: { value: ElementOf("memref"), memref: RankedMemRef, indices: [Index] },
        optional: { nontemporal: BoolAttr, alignment: I64Attr },
        traits: [Writes("memref")],
        format: "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)",
        verify: verify_access,
        finish: drop_default_hint,
    }

    /// Copies every element of `source` to `target`, whose layout may differ.
    pub struct CopyOp = "memref.copy" {
        operands: { source: AnyMemRef, target: AnyMemRef },
        traits: [Reads("source"), Writes("target")],
        format: "$source `,` $target attr-dict `:` type($source) `to` type($target)",
        verify: verify_copy,
    }

    /// Combines `value` into an element atomically, and gives the element's old value.
    pub struct AtomicRMW = "memref.atomic_rmw" {
        operands: { value: ElementOf("memref"), memref: NUMBERS, indices: [Index] },
        results: { result: ElementOf("memref") },
        attrs: { kind: AtomicKind },
        traits: [Reads("memref"), Writes("memref")],
        format: "$kind $value `,` $memref `[` $indices `]` attr-dict `:` \
                 `(` type($value) `,` type($memref) `)` `->` type($result)",
        verify: verify_atomic,
    }

    /// Replaces an element atomically with what the region makes of it.
    pub struct GenericAtomicRMW = "memref.generic_atomic_rmw" {
        operands: { memref: NUMBERS, indices: [Index] },
        results: { result: ElementOf("memref") },
        regions: { atomic_body: One },
        traits: [Reads("memref"), Writes("memref"), ImplicitTerminator("memref.atomic_yield")],
        format: "$memref `[` $indices `]` `:` type($memref) $atomic_body attr-dict",
        verify: verify_generic_atomic,
    }

    /// Gives the new element of a `memref.generic_atomic_rmw`.
    pub struct AtomicYield = "memref.atomic_yield" {
        operands: { result: Any },
        traits: [Pure, ReturnLike, Parent(&["memref.generic_atomic_rmw"])],
        format: "$result attr-dict `:` type($result)",
    }

    /// A hint that an element will be used soon.
    pub struct Prefetch = "memref.prefetch" {
        operands: { memref: RankedMemRef, indices: [Index] },
        attrs: { isWrite: BoolAttr, localityHint: I32Attr, isDataCache: BoolAttr },
        traits: [Writes("memref")],
        format: "$memref `[` $indices `]` `,` custom<Choice>($isWrite, \"read\", \"write\") `,` \
                 `locality` `<` $localityHint `>` `,` custom<Choice>($isDataCache, \"instr\", \"data\") \
                 attr-dict `:` type($memref)",
        directives: [Directive::new("Choice", parse_choice, print_choice)],
        verify: verify_prefetch,
    }

    /// Starts a transfer between two buffers. The operands are the source and its indices, the target and its
    /// indices, a count, a tag and its indices, and perhaps a stride and a count per stride.
    pub struct DmaStart = "memref.dma_start" {
        operands: { operands: [Any] },
        traits: [Reads("operands"), Writes("operands"), HidesUses],
        parse: parse_dma,
        print: print_dma,
        verify: verify_dma,
    }

    /// Waits for the transfer that has this tag.
    pub struct DmaWait = "memref.dma_wait" {
        operands: { tag_mem_ref: RankedMemRef, tag_indices: [Index], num_elements: Index },
        traits: [Reads("tag_mem_ref"), Writes("tag_mem_ref"), SideEffect],
        format: "$tag_mem_ref `[` $tag_indices `]` `,` $num_elements attr-dict `:` type($tag_mem_ref)",
        verify: |ir, op| verify_indices(ir, op, DmaWait(op).tag_mem_ref(ir), DmaWait(op).tag_indices(ir)),
    }
}

fn drop_default_hint(ir: &mut Ir, op: Op) -> Result<()> {
    if op.attr(ir, "nontemporal").is_some_and(|hint| hint.as_bool() == Some(false)) {
        ir.remove_attr(op, "nontemporal");
    }
    Ok(())
}

fn verify_access(ir: &Ir, op: Op) -> Result<()> {
    verify_indices(ir, op, op.field_slot(ir, "memref").get(ir), op.field(ir, "indices").values(ir))?;
    verify_alignment(ir, op)
}

fn verify_copy(ir: &Ir, op: Op) -> Result<()> {
    let (from, to) = (CopyOp(op).source(ir).ty(ir), CopyOp(op).target(ir).ty(ir));
    ensure!(ir, op, from.element() == to.element(), "requires the same element type for all operands");
    ensure!(ir, op, from.is_shape_compatible(to), "requires the same shape for all operands");
    Ok(())
}

fn verify_atomic(ir: &Ir, op: Op) -> Result<()> {
    use AtomicKind::*;
    let (kind, is_float) = (AtomicRMW(op).kind(ir), op.result(ir, 0).ty(ir).is_float());
    let wants_float = matches!(kind, AddF | MulF | MaximumF | MaxNumF | MinimumF | MinNumF);
    let wanted = if wants_float { "a floating-point" } else { "an integer" };
    ensure!(ir, op, kind == Assign || is_float == wants_float, "with kind '{}' expects {wanted} type", kind.keyword());
    verify_access(ir, op)
}

fn verify_generic_atomic(ir: &Ir, op: Op) -> Result<()> {
    let body = op.region(ir, 0).entry(ir).ok_or_else(|| op.error(ir, "expects a region with one block"))?;
    ensure!(ir, op, body.argument_types(ir).eq(op.result_types(ir)), "expected one block argument of the result type");
    let yielded = body.terminator(ir).operand_types(ir);
    ensure!(ir, op, yielded.eq(op.result_types(ir)), "types mismatch between yield op and its parent");
    verify_access(ir, op)
}

/// Reads the directive's first word as false and its second as true.
fn parse_choice(p: &mut OpParser, slots: &mut Slots) -> Result<()> {
    let [no, yes] = [1, 2].map(|index| slots.text(index).unwrap_or_default());
    let choice = p.eat(yes);
    if !choice && !p.eat(no) {
        return Err(p.error(format!("expected '{no}' or '{yes}'")));
    }
    slots.set_attr(0, Attr::bool(choice));
    Ok(())
}

fn print_choice(p: &mut OpPrinter, arguments: &Arguments) {
    let choice = arguments.attr(0).and_then(|attr| attr.as_bool()) == Some(true);
    p.text(arguments.text(if choice { 2 } else { 1 }).unwrap_or_default());
}

fn verify_prefetch(ir: &Ir, op: Op) -> Result<()> {
    ensure!(ir, op, (0..=3).contains(&Prefetch(op).localityHint(ir)), "expects a locality hint from 0 to 3");
    verify_access(ir, op)
}

/// The operands of a `memref.dma_start`, by role. Each buffer is followed by its indices.
struct Transfer<'a> {
    source: &'a [Value],
    target: &'a [Value],
    count: Value,
    tag: &'a [Value],
    strides: &'a [Value],
}

impl<'a> Transfer<'a> {
    fn of(ir: &'a Ir, op: Op) -> Option<Self> {
        let are_indices = |values: &[Value]| values.iter().all(|value| value.ty(ir).is_index());
        let element = |values: &'a [Value]| {
            let rank = Some(values.first()?.ty(ir)).filter(|ty| ty.is_memref())?.rank()?;
            values.split_at_checked(1 + rank).filter(|(element, _)| are_indices(&element[1..]))
        };
        let (source, rest) = element(op.operands(ir))?;
        let (target, rest) = element(rest)?;
        let (&count, rest) = rest.split_first()?;
        let (tag, strides) = element(rest)?;
        let is_valid = matches!(strides.len(), 0 | 2) && are_indices(strides) && are_indices(&[count]);
        is_valid.then_some(Transfer { source, target, count, tag, strides })
    }
}

fn parse_dma(p: &mut OpParser, state: &mut OpState) -> Result<()> {
    let (mut operands, mut buffers) = (Vec::new(), Vec::new());
    while operands.is_empty() || p.eat(",") {
        operands.push(p.operand()?);
        if p.at("[") {
            buffers.push(operands.len() - 1);
            operands.extend(p.operands_in("[", "]")?);
        }
    }
    p.attr_dict(state)?;
    p.expect(":")?;
    let (written, mut types) = (p.types()?, vec![Type::index(); operands.len()]);
    if written.len() != buffers.len() {
        return Err(Diagnostic::error(state.loc, "expected one type for each of source, target and tag"));
    }
    for (position, ty) in buffers.into_iter().zip(written) {
        types[position] = ty;
    }
    state.group(&p.resolve_each(&operands, &types)?);
    Ok(())
}

fn print_dma(p: &mut OpPrinter, op: Op) {
    let Transfer { source, target, count, tag, strides } = Transfer::of(p.ir(), op).expect("the op is verified");
    let element = |p: &mut OpPrinter, before: &str, values: &[Value]| {
        p.text(before);
        p.value(values[0]);
        p.text("[");
        p.values(&values[1..]);
        p.text("]");
    };
    element(p, " ", source);
    element(p, ", ", target);
    p.text(", ");
    p.value(count);
    element(p, ", ", tag);
    if !strides.is_empty() {
        p.text(", ");
        p.values(strides);
    }
    p.attr_dict(op, &[]);
    p.text(" : ");
    p.types_of(&[source[0], target[0], tag[0]]);
}

fn verify_dma(ir: &Ir, op: Op) -> Result<()> {
    ensure!(
        ir,
        op,
        Transfer::of(ir, op).is_some(),
        "expected an indexed source and target, a count, an indexed tag, and none or two stride operands"
    );
    Ok(())
}
