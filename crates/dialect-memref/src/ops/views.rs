//! Ops that give another view of a buffer, or ask about its layout.

use std::fmt::Write;

use tenbuf_ir::decl::*;
use tenbuf_ir::interfaces::{Mixed, Window};
use tenbuf_ir::smallvec::SmallVec;

use super::{STRIDED, verify_alignment};
use crate::layout;
use crate::shape::{self, Dims, ReassociationAttr};

op! {
    /// The same buffer, with more or less of its shape and layout in the type.
    pub struct Cast = "memref.cast" {
        operands: { source: AnyMemRef },
        results: { dest: AnyMemRef },
        traits: [Pure, ViewOf("source"), Named("cast")],
        format: "$source attr-dict `:` type($source) `to` type($dest)",
        verify: |ir, op| shape::verify_cast(ir, op, layout::is_cast_compatible),
    }

    /// The same buffer, addressed through another memory space.
    pub struct MemorySpaceCast = "memref.memory_space_cast" {
        operands: { source: AnyMemRef },
        results: { dest: AnyMemRef },
        traits: [Pure, ViewOf("source"), Named("memspacecast")],
        format: "$source attr-dict `:` type($source) `to` type($dest)",
        verify: |ir, op| shape::verify_cast(ir, op, differ_only_in_space),
    }

    /// The same buffer, with a promise about its address.
    pub struct AssumeAlignment = "memref.assume_alignment" {
        operands: { memref: RankedMemRef },
        results: { result: SameAs("memref") },
        attrs: { alignment: I32Attr },
        traits: [Pure, ViewOf("memref"), Named("assume_align")],
        format: "$memref `,` $alignment attr-dict `:` type($memref)",
        verify: verify_alignment,
    }

    /// The same buffers, with a promise that they do not overlap.
    pub struct DistinctObjects = "memref.distinct_objects" {
        operands: { operands: [RankedMemRef] },
        results: { results: [RankedMemRef] },
        traits: [Pure, ViewsOfOperands, HidesUses],
        format: "$operands attr-dict `:` type($operands)",
        verify: verify_distinct,
        infer: |ir, state| Some(state.operands.iter().map(|value| value.ty(ir)).collect()),
    }

    /// A window of a buffer, perhaps without some of its unit dimensions.
    pub struct SubView = "memref.subview" {
        operands: { source: STRIDED, offsets: [Index], sizes: [Index], strides: [Index] },
        results: { result: STRIDED },
        attrs: { static_offsets: DenseI64ArrayAttr, static_sizes: DenseI64ArrayAttr, static_strides: DenseI64ArrayAttr },
        traits: [Pure, ViewOf("source"), Named("subview")],
        format: "$source `` custom<DynamicIndexList>($offsets, $static_offsets) \
                 custom<DynamicIndexList>($sizes, $static_sizes) custom<DynamicIndexList>($strides, $static_strides) \
                 attr-dict `:` type($source) `to` type($result)",
        verify: verify_subview,
    }

    /// The allocation under `source`, with a new offset, sizes and strides.
    pub struct ReinterpretCast = "memref.reinterpret_cast" {
        operands: { source: AnyMemRef, offsets: [Index], sizes: [Index], strides: [Index] },
        results: { result: STRIDED },
        attrs: { static_offsets: DenseI64ArrayAttr, static_sizes: DenseI64ArrayAttr, static_strides: DenseI64ArrayAttr },
        traits: [Pure, ViewOf("source"), Named("reinterpret_cast")],
        format: "$source `to` `offset` `` `:` custom<DynamicIndexList>($offsets, $static_offsets) \
                 `` `,` `sizes` `` `:` custom<DynamicIndexList>($sizes, $static_sizes) \
                 `` `,` `strides` `` `:` custom<DynamicIndexList>($strides, $static_strides) \
                 attr-dict `:` type($source) `to` type($result)",
        verify: verify_reinterpret,
    }

    /// A contiguous buffer, with the sizes that another buffer lists.
    pub struct Reshape = "memref.reshape" {
        operands: {
            source: AnyMemRef,
            shape: Is(|ty| ty.is_memref() && shape::is_shape_list(ty), "1D memref of signless integer or index values"),
        },
        results: { result: AnyMemRef },
        traits: [Reads("shape"), ViewOf("source"), Named("reshape")],
        format: "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)",
        verify: verify_reshape,
    }

    /// A buffer with its dimensions split.
    pub struct ExpandShape = "memref.expand_shape" {
        operands: { src: STRIDED, output_shape: [Index] },
        results: { result: STRIDED },
        attrs: { reassociation: ReassociationAttr, static_output_shape: DenseI64ArrayAttr },
        traits: [Pure, ViewOf("src"), Named("expand_shape")],
        format: "$src $reassociation `output_shape` custom<DynamicIndexList>($output_shape, $static_output_shape) \
                 attr-dict `:` type($src) `into` type($result)",
        verify: verify_expand,
    }

    /// A buffer with contiguous dimensions merged.
    pub struct CollapseShape = "memref.collapse_shape" {
        operands: { src: STRIDED },
        results: { result: STRIDED },
        attrs: { reassociation: ReassociationAttr },
        traits: [Pure, ViewOf("src"), Named("collapse_shape")],
        format: "$src $reassociation attr-dict `:` type($src) `into` type($result)",
        verify: verify_collapse,
    }

    /// A buffer with its dimensions in another order.
    pub struct Transpose = "memref.transpose" {
        operands: { source: STRIDED },
        results: { result: STRIDED },
        attrs: { permutation: AffineMapAttr },
        traits: [Pure, ViewOf("source"), Named("transpose")],
        format: "$source custom<BareMap>($permutation) attr-dict `:` type($source) `to` type($result)",
        directives: [Directive::new("BareMap", parse_map, print_map)],
        verify: verify_transpose,
    }

    /// Bytes from `byte_shift` on, as a contiguous buffer of any type.
    pub struct View = "memref.view" {
        operands: { source: Is(is_bytes, "1D memref of 8-bit signless integer values"), byte_shift: Index, sizes: [Index] },
        results: { result: RankedMemRef },
        traits: [Pure, ViewOf("source"), ShiftsAddress("byte_shift"), Named("view")],
        format: "$source `[` $byte_shift `]` `` `[` $sizes `]` attr-dict `:` type($source) `to` type($result)",
        verify: verify_view,
    }

    /// The size of a buffer in one dimension.
    pub struct Dim = "memref.dim" {
        operands: {
            source: Is(|ty| ty.is_memref() && ty.rank() != Some(0), "unranked or non-0-ranked memref"),
            index: Index,
        },
        results: { result: Index },
        traits: [Pure, Named("dim")],
        format: "attr-dict $source `,` $index `:` type($source)",
    }

    /// The number of dimensions of a buffer.
    pub struct Rank = "memref.rank" {
        operands: { memref: AnyMemRef },
        results: { result: Index },
        traits: [Pure],
        format: "$memref attr-dict `:` type($memref)",
    }

    /// The address of the allocation under a buffer.
    pub struct ExtractAlignedPointerAsIndex = "memref.extract_aligned_pointer_as_index" {
        operands: { source: AnyMemRef },
        results: { aligned_pointer: Index },
        traits: [Pure, HidesUses, Named("intptr")],
        format: "$source `:` type($source) `->` type(results) attr-dict",
    }

    /// The allocation under a buffer, and the buffer's offset, sizes and strides in it.
    pub struct ExtractStridedMetadata = "memref.extract_strided_metadata" {
        operands: { source: STRIDED },
        results: { base_buffer: STRIDED, offset: Index, sizes: [Index], strides: [Index] },
        traits: [Pure, ViewOf("source"), SameVariadicSize],
        format: "$source `:` type($source) `->` type(results) attr-dict",
        verify: verify_metadata,
        infer: |ir, state| Some(metadata_types(state.operands.first()?.ty(ir))),
        names: name_metadata,
    }
}

impl SubView {
    /// The part of the source that it views.
    pub fn window(self, ir: &Ir) -> Window {
        Window::of(ir, self.0)
    }

    /// For each dimension of the result, that of the source.
    pub fn kept_dims(self, ir: &Ir) -> SmallVec<[usize; 4]> {
        layout::subview_dims(self.source(ir).ty(ir), &self.window(ir), self.result(ir).ty(ir))
            .expect("the op is verified")
    }
}

impl ExpandShape {
    /// The sizes of the result.
    pub fn sizes(self, ir: &Ir) -> SmallVec<[Mixed; 4]> {
        Mixed::list(self.static_output_shape(ir), self.output_shape(ir))
    }
}

fn is_bytes(ty: Type) -> bool {
    ty.is_memref() && ty.rank() == Some(1) && ty.element() == Type::int(8)
}

fn differ_only_in_space(from: Type, to: Type) -> bool {
    from.element() == to.element() && from.shape() == to.shape() && from.layout() == to.layout()
}

/// The types of the source and the result of a view, which must be in one memory space.
fn types_of_view(ir: &Ir, op: Op) -> Result<(Type, Type)> {
    let (from, to) = (op.operand(ir, 0).ty(ir), op.result(ir, 0).ty(ir));
    ensure!(
        ir,
        op,
        from.memory_space() == to.memory_space(),
        "different memory spaces specified for source type '{from}' and result memref type '{to}'"
    );
    Ok((from, to))
}

/// Checks that the result has the type `wanted`. Only a transpose may spell its layout in another way.
fn verify_result(ir: &Ir, op: Op, wanted: Option<Type>) -> Result<()> {
    let wanted = wanted.ok_or_else(|| op.error(ir, "invalid source layout map or collapsing non-contiguous dims"))?;
    let parts = |ty: Type| (ty.element(), ty.dims(), ty.strides_and_offset());
    let found = op.result(ir, 0).ty(ir);
    let fits = found == wanted || (op.is::<Transpose>(ir) && parts(found) == parts(wanted));
    ensure!(ir, op, fits, "expected result type to be '{wanted}' but found '{found}'");
    Ok(())
}

fn verify_distinct(ir: &Ir, op: Op) -> Result<()> {
    ensure!(ir, op, op.operand_types(ir).eq(op.result_types(ir)), "operand types and result types must match");
    ensure!(ir, op, !op.operands(ir).is_empty(), "expected at least one operand");
    Ok(())
}

fn verify_subview(ir: &Ir, op: Op) -> Result<()> {
    let (source, result) = types_of_view(ir, op)?;
    let window = shape::verify_slice(ir, op, source, result)?;
    let kept = layout::subview_dims(source, &window, result);
    let wanted = kept.and_then(|kept| layout::subview_type_keeping(source, &window, &kept));
    if wanted.and_then(|wanted| wanted.strides_and_offset()) == result.strides_and_offset() {
        return Ok(());
    }
    let wanted = layout::subview_type(source, &window, &shape::statics(&window.sizes)).unwrap_or(source);
    Err(op.error(
        ir,
        format_args!("expected result type to be '{wanted}' or a rank-reduced version. (mismatch of result layout)"),
    ))
}

fn verify_reinterpret(ir: &Ir, op: Op) -> Result<()> {
    let (source, result) = types_of_view(ir, op)?;
    let (view, rank) = (ReinterpretCast(op), result.dims().len());
    Window::verify(ir, op, [1, rank, rank])?;
    ensure!(
        ir,
        op,
        source.element() == result.element(),
        "different element types specified for '{source}' and '{result}'"
    );
    let (strides, offset) = result.strides_and_offset().unwrap_or_default();
    for (what, typed, given) in [
        ("size", result.dims(), view.static_sizes(ir)),
        ("offset", &[offset][..], view.static_offsets(ir)),
        ("stride", &strides[..], view.static_strides(ir)),
    ] {
        for (&typed, &given) in typed.iter().zip(given).filter(|&(&typed, _)| typed != DYNAMIC) {
            let shown = || if given == DYNAMIC { "dynamic".into() } else { given.to_string() };
            ensure!(ir, op, typed == given, "expected result type with {what} = {} instead of {typed}", shown());
        }
    }
    Ok(())
}

fn verify_reshape(ir: &Ir, op: Op) -> Result<()> {
    for (what, value) in [("source", op.operand(ir, 0)), ("result", op.result(ir, 0))] {
        ensure!(ir, op, value.ty(ir).has_identity_layout(), "{what} memref type should have identity affine map");
    }
    shape::verify_reshape(ir, op)
}

fn verify_expand(ir: &Ir, op: Op) -> Result<()> {
    let ((source, result), expand) = (types_of_view(ir, op)?, ExpandShape(op));
    let groups = expand.reassociation(ir);
    shape::verify_reassociation(ir, op, result, source, &groups)?;
    shape::verify_output_shape(ir, op, result, expand.static_output_shape(ir), expand.output_shape(ir))?;
    verify_result(ir, op, layout::expanded_type(source, result.dims(), &groups))
}

fn verify_collapse(ir: &Ir, op: Op) -> Result<()> {
    let ((source, result), groups) = (types_of_view(ir, op)?, CollapseShape(op).reassociation(ir));
    shape::verify_reassociation(ir, op, source, result, &groups)?;
    verify_result(ir, op, layout::collapsed_type(source, &groups))
}

fn parse_map(p: &mut OpParser, slots: &mut Slots) -> Result<()> {
    slots.set_attr(0, Attr::affine_map(p.affine_map_body()?));
    Ok(())
}

fn print_map(p: &mut OpPrinter, arguments: &Arguments) {
    let map = Transpose(arguments.op()).permutation(p.ir());
    let _ = write!(p, "{map}");
}

fn verify_transpose(ir: &Ir, op: Op) -> Result<()> {
    let ((source, _), map) = (types_of_view(ir, op)?, Transpose(op).permutation(ir));
    ensure!(ir, op, map.is_permutation(), "expected a permutation map");
    ensure!(ir, op, map.results().len() == source.dims().len(), "expected a permutation map of same rank as the input");
    let (strides, offset) = source.strides_and_offset().unwrap_or_default();
    let order = map.results().iter().filter_map(|result| result.as_dim());
    let (sizes, strides): (Dims, Dims) = order.map(|dim| (source.dims()[dim], strides[dim])).unzip();
    verify_result(ir, op, Some(layout::strided(source, &sizes, offset, &strides)))
}

fn verify_view(ir: &Ir, op: Op) -> Result<()> {
    let (source, result) = types_of_view(ir, op)?;
    ensure!(ir, op, source.has_identity_layout(), "unsupported map for base memref type '{source}'");
    ensure!(ir, op, result.has_identity_layout(), "unsupported map for result memref type '{result}'");
    shape::verify_dynamic_sizes(ir, op, View(op).sizes(ir))
}

fn metadata_types(source: Type) -> Vec<Type> {
    let mut types = vec![Type::index(); 2 + 2 * source.dims().len()];
    types[0] = layout::contiguous(source, &[]);
    types
}

fn verify_metadata(ir: &Ir, op: Op) -> Result<()> {
    let wanted = metadata_types(op.operand(ir, 0).ty(ir));
    let (base, count) = (wanted[0], wanted.len() - 1);
    ensure!(ir, op, op.result_types(ir).eq(wanted), "expected results of type '{base}' and {count} times 'index'");
    Ok(())
}

fn name_metadata(ir: &Ir, op: Op, name: &mut dyn FnMut(Value, &str)) {
    let metadata = ExtractStridedMetadata(op);
    name(metadata.base_buffer(ir), "base_buffer");
    name(metadata.offset(ir), "offset");
    if let (Some(&size), Some(&stride)) = (metadata.sizes(ir).first(), metadata.strides(ir).first()) {
        name(size, "sizes");
        name(stride, "strides");
    }
}
