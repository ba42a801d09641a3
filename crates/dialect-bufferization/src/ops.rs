//! The ops: their fields, syntax and verifiers.

use tenbuf_dialect_memref::shape;
use tenbuf_ir::decl::*;
use tenbuf_ir::inventory;

const ANY_TENSOR: TypeRule = TypeRule::Is(Type::is_tensor_like, "tensor of any type values");
const ANY_BUFFER: TypeRule = TypeRule::Is(Type::is_buffer_like, "ranked or unranked memref of any type values");

op! {
    /// A tensor that will get a buffer of its own. It starts as `copy`, or else undefined.
    pub struct AllocTensor = "bufferization.alloc_tensor" {
        operands: { dynamic_sizes: [Index], copy: Optional(SameAs("result")), size_hint: Optional(Index) },
        results: { result: RankedTensor },
        optional: { memory_space: AnyAttr },
        format: "`(` $dynamic_sizes `)` (`copy` `(` $copy^ `)`)? (`size_hint` `` `=` `` $size_hint^)? \
                 attr-dict `:` type($result)",
        verify: verify_alloc_tensor,
    }

    /// A new buffer with the contents of `input`. Neither may be written afterwards, so they may be one.
    pub struct CloneOp = "bufferization.clone" {
        operands: { input: AnyMemRef },
        results: { output: AnyMemRef },
        traits: [Reads("input"), Allocates("output")],
        format: "$input attr-dict `:` type($input) `to` type($output)",
        verify: verify_same_contents,
    }

    /// Frees each allocation under `memrefs` whose condition holds, once, unless one of `retained` is in it.
    /// Each result says whether that retained buffer has taken over the duty to free its allocation.
    pub struct Dealloc = "bufferization.dealloc" {
        operands: { memrefs: [ANY_BUFFER], conditions: [I1], retained: [ANY_BUFFER] },
        results: { updated_conditions: [I1] },
        traits: [HidesUses],
        format: "(` ` `(` $memrefs^ `:` type($memrefs) `)` `if` ` ` `(` $conditions `)`)? \
                 (`retain` ` ` `(` $retained^ `:` type($retained) `)`)? attr-dict",
        verify: verify_dealloc,
        infer: |_, state| Some(vec![Type::i1(); usize::try_from(*state.segments.get(2)?).ok()?]),
    }

    /// Frees the future buffer of a tensor.
    pub struct DeallocTensor = "bufferization.dealloc_tensor" {
        operands: { tensor: AnyTensor },
        format: "$tensor attr-dict `:` type($tensor)",
    }

    /// Puts the contents of `source` in `dest`: a buffer, or the future buffer of a tensor.
    pub struct MaterializeInDestination = "bufferization.materialize_in_destination" {
        operands: { source: AnyTensor, dest: Shaped },
        results: { result: Optional(AnyTensor) },
        optional: { restrict: UnitAttr, writable: UnitAttr },
        traits: [Writes("dest"), DestinationStyle("dest")],
        format: "$source `in` (`restrict` $restrict^)? (`writable` $writable^)? $dest \
                 attr-dict `:` functional-type(operands, results)",
        verify: verify_materialize,
    }

    /// The contents of a buffer. With `restrict`, no other tensor comes from that buffer.
    pub struct ToTensor = "bufferization.to_tensor" {
        operands: { buffer: ANY_BUFFER },
        results: { result: ANY_TENSOR },
        optional: { restrict: UnitAttr, writable: UnitAttr },
        traits: [Reads("buffer")],
        format: "$buffer (`restrict` $restrict^)? (`writable` $writable^)? attr-dict `:` \
                 custom<Conversion>(type($buffer), type($result))",
        directives: [CONVERSION],
        verify: verify_same_contents,
    }

    /// The future buffer of a tensor. With `read_only`, nothing writes to it.
    pub struct ToBuffer = "bufferization.to_buffer" {
        operands: { tensor: ANY_TENSOR },
        results: { buffer: ANY_BUFFER },
        optional: { read_only: UnitAttr },
        traits: [Pure],
        format: "$tensor (`read_only` $read_only^)? attr-dict `:` custom<Conversion>(type($tensor), type($buffer))",
        directives: [CONVERSION],
        verify: verify_same_contents,
    }
}

inventory::submit! { OldName::read_as("bufferization.to_memref", "bufferization.to_buffer") }
inventory::submit! { OldName::refused("memref.buffer_cast", "bufferization.to_buffer") }
inventory::submit! { OldName::refused("memref.tensor_load", "bufferization.to_tensor") }
inventory::submit! { OldName::refused("memref.tensor_store", "bufferization.materialize_in_destination") }
inventory::submit! { OldName::refused("memref.clone", "bufferization.clone") }

/// `from to to`. LLVM 19 wrote the memref type alone.
const CONVERSION: Directive = Directive::new("Conversion", parse_conversion, |p, arguments| {
    p.types_of(arguments.values(0));
    p.text(" to ");
    p.types_of(arguments.values(1));
});

fn parse_conversion(p: &mut OpParser, slots: &mut Slots) -> Result<()> {
    let first = p.ty()?;
    let (from, to) = if first.is_memref() && !p.at("to") {
        let tensor = first
            .shape()
            .map_or_else(|| Type::unranked_tensor(first.element()), |shape| Type::tensor(shape, first.element()));
        if slots.state().kind == ToTensor::kind() { (first, tensor) } else { (tensor, first) }
    } else {
        p.expect("to")?;
        (first, p.ty()?)
    };
    slots.add_type(0, from);
    slots.add_type(1, to);
    Ok(())
}

fn verify_alloc_tensor(ir: &Ir, op: Op) -> Result<()> {
    let sizes = AllocTensor(op).dynamic_sizes(ir);
    if AllocTensor(op).copy(ir).is_none() {
        return shape::verify_dynamic_sizes(ir, op, sizes);
    }
    ensure!(ir, op, sizes.is_empty(), "dynamic sizes not needed when copying a tensor");
    Ok(())
}

fn verify_same_contents(ir: &Ir, op: Op) -> Result<()> {
    let (from, to) = (op.operand(ir, 0).ty(ir), op.result(ir, 0).ty(ir));
    let (tensor, buffer) = if op.is::<ToTensor>(ir) { (to, from) } else { (from, to) };
    if let Some(model) = tensor.tensor_model() {
        let wanted = model.buffer_type(tensor);
        ensure!(ir, op, buffer == wanted, "needs '{wanted}' as the buffer of '{tensor}'");
        return Ok(());
    }
    ensure!(ir, op, from.is_shape_compatible(to), "requires the same shape for all operands and results");
    ensure!(ir, op, from.element() == to.element(), "requires the same element type for all operands and results");
    ensure!(
        ir,
        op,
        op.is::<CloneOp>(ir) || from.shape() == to.shape(),
        "failed to verify that specified tensor and buffer types match"
    );
    Ok(())
}

fn verify_dealloc(ir: &Ir, op: Op) -> Result<()> {
    let dealloc = Dealloc(op);
    ensure!(
        ir,
        op,
        dealloc.memrefs(ir).len() == dealloc.conditions(ir).len(),
        "must have the same number of conditions as memrefs to deallocate"
    );
    ensure!(
        ir,
        op,
        dealloc.retained(ir).len() == op.results(ir).len(),
        "must have the same number of updated conditions (results) as retained operands"
    );
    Ok(())
}

fn verify_materialize(ir: &Ir, op: Op) -> Result<()> {
    let view = MaterializeInDestination(op);
    let (source, dest, result) = (view.source(ir).ty(ir), view.dest(ir).ty(ir), view.result(ir).map(|it| it.ty(ir)));
    ensure!(
        ir,
        op,
        source.element() == dest.element(),
        "failed to verify that all of {{source, dest}} have same element type"
    );
    if dest.is_tensor() {
        ensure!(ir, op, result.is_some(), "tensor 'dest' implies exactly one tensor result");
        ensure!(ir, op, result == Some(dest), "result and 'dest' types must match");
        ensure!(ir, op, view.restrict(ir).is_none(), "'restrict' is valid only for memref destinations");
    } else {
        ensure!(ir, op, dest.is_memref(), "'dest' must be a tensor or a memref");
        ensure!(ir, op, result.is_none(), "memref 'dest' implies zero results");
    }
    ensure!(
        ir,
        op,
        view.writable(ir).is_some() == dest.is_memref(),
        "'writable' must be specified if and only if the destination is of memref type"
    );
    ensure!(ir, op, source.rank() == dest.rank(), "rank mismatch between source and destination shape");
    ensure!(ir, op, source.is_shape_compatible(dest), "source/destination shapes are incompatible");
    Ok(())
}
