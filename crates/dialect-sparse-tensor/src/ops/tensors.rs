//! The ops that make, convert and ask about whole sparse tensors.

use tenbuf_ir::decl::*;

use super::{ARRAY, SPARSE, SortKind, encoding, in_bounds, is_array, is_sparse};
use crate::Encoding;

enum_attr! {
    /// Which way `sparse_tensor.crd_translate` goes.
    pub enum Direction = bare "sparse_tensor.CrdTransDirection" { DimToLevel = "dim_to_lvl", LevelToDim = "lvl_to_dim" }
}

tenbuf_ir::attr_types! {
    /// A `#sparse_tensor.encoding`.
    EncodingAttr("sparse tensor encoding"): Encoding = Encoding::from_attr, Attr => |attr| attr;
}

op! {
    /// A sparse tensor read from an opaque source, such as a file.
    pub struct New = "sparse_tensor.new" {
        operands: { source: Any },
        results: { result: Is(is_sparse, SPARSE) },
        traits: [Pure],
        format: "$source attr-dict `:` type($source) `to` type($result)",
    }

    /// The same elements under another encoding, or none.
    pub struct Convert = "sparse_tensor.convert" {
        operands: { source: RankedTensor },
        results: { dest: RankedTensor },
        traits: [Pure],
        format: "$source attr-dict `:` type($source) `to` type($dest)",
        verify: verify_convert,
    }

    /// The same storage, under another map from dimensions to levels.
    pub struct ReinterpretMap = "sparse_tensor.reinterpret_map" {
        operands: { source: Is(is_sparse, SPARSE) },
        results: { dest: Is(is_sparse, SPARSE) },
        traits: [Pure],
        format: "$source attr-dict `:` type($source) `to` type($dest)",
        verify: verify_reinterpret_map,
    }

    /// A list of coordinate tuples, sorted.
    pub struct ReorderCoo = "sparse_tensor.reorder_coo" {
        operands: { input_coo: Is(is_sparse, SPARSE) },
        results: { result_coo: Is(is_sparse, SPARSE) },
        attrs: { algorithm: SortKind },
        traits: [Pure],
        format: "$algorithm $input_coo attr-dict `:` type($input_coo) `to` type($result_coo)",
        verify: verify_reorder,
    }

    /// The inputs, one after another along a dimension.
    pub struct Concatenate = "sparse_tensor.concatenate" {
        operands: { inputs: [RankedTensor] },
        results: { result: RankedTensor },
        attrs: { dimension: IndexAttr },
        traits: [Pure],
        format: "$inputs attr-dict `:` type($inputs) `to` type($result)",
        verify: verify_concatenate,
    }

    /// How many elements are stored.
    pub struct NumberOfEntries = "sparse_tensor.number_of_entries" {
        operands: { tensor: Is(is_sparse, SPARSE) },
        results: { result: Index },
        traits: [Pure],
        format: "$tensor attr-dict `:` type($tensor)",
    }

    /// The size of a level.
    pub struct Lvl = "sparse_tensor.lvl" {
        operands: { source: Is(is_sparse, SPARSE), index: Index },
        results: { result: Index },
        traits: [Pure],
        format: "attr-dict $source `,` $index `:` type($source)",
        verify: |ir, op| {
            let levels = encoding(ir, Lvl(op).source(ir)).levels.len();
            in_bounds(ir, op, "level", Lvl(op).index(ir).constant_int(ir).unwrap_or(0), levels).map(drop)
        },
    }

    /// Where a slice starts along a dimension.
    pub struct SliceOffset = "sparse_tensor.slice.offset" {
        operands: { slice: Is(is_slice, SLICE) },
        results: { offset: Index },
        attrs: { dim: IndexAttr },
        traits: [Pure],
        format: "$slice `at` $dim attr-dict `:` type($slice)",
        verify: |ir, op| verify_dimension(ir, op, SliceOffset(op).dim(ir)),
    }

    /// The step of a slice along a dimension.
    pub struct SliceStride = "sparse_tensor.slice.stride" {
        operands: { slice: Is(is_slice, SLICE) },
        results: { stride: Index },
        attrs: { dim: IndexAttr },
        traits: [Pure],
        format: "$slice `at` $dim attr-dict `:` type($slice)",
        verify: |ir, op| verify_dimension(ir, op, SliceStride(op).dim(ir)),
    }

    /// The coordinates in levels of those in dimensions, or the reverse.
    pub struct CrdTranslate = "sparse_tensor.crd_translate" {
        operands: { in_crds: [Index] },
        results: { out_crds: [Index] },
        attrs: { direction: Direction, encoder: EncodingAttr },
        traits: [Pure],
        format: "$direction `[` $in_crds `]` `as` $encoder attr-dict `:` type($out_crds)",
        verify: verify_translate,
    }

    /// Dense scratch arrays for inserting into the innermost level.
    pub struct Expand = "sparse_tensor.expand" {
        operands: { tensor: Is(is_sparse, SPARSE) },
        results: { values: Is(is_array, ARRAY), filled: Is(is_flags, FLAGS), added: Is(is_indices, INDICES), count: Index },
        format: "$tensor attr-dict `:` type($tensor) `to` type($values) `,` type($filled) `,` type($added)",
        names: name_by_fields,
    }

    /// Inserts what the scratch arrays hold, and clears them.
    pub struct Compress = "sparse_tensor.compress" {
        operands: {
            values: Is(is_array, ARRAY), filled: Is(is_flags, FLAGS), added: Is(is_indices, INDICES), count: Index,
            tensor: Is(is_sparse, SPARSE), coordinates: [Index],
        },
        results: { result: SameAs("tensor") },
        format: "$values `,` $filled `,` $added `,` $count `into` $tensor `[` $coordinates `]` attr-dict \
                 `:` type($values) `,` type($filled) `,` type($added) `,` type($tensor)",
        verify: |ir, op| {
            let levels = encoding(ir, Compress(op).tensor(ir)).levels.len();
            ensure!(ir, op, Compress(op).coordinates(ir).len() + 1 == levels, "incorrect number of coordinates");
            Ok(())
        },
    }

    /// The tensor, once the insertions into it are finished.
    pub struct Load = "sparse_tensor.load" {
        operands: { tensor: Is(is_sparse, SPARSE) },
        results: { result: SameAs("tensor") },
        optional: { hasInserts: UnitAttr },
        format: "$tensor (`hasInserts` $hasInserts^)? attr-dict `:` type($tensor)",
    }

    /// Writes a sparse tensor to an opaque destination, such as a file.
    pub struct Out = "sparse_tensor.out" {
        operands: { tensor: Is(is_sparse, SPARSE), dest: Any },
        format: "$tensor `,` $dest attr-dict `:` type($tensor) `,` type($dest)",
    }

    /// Prints the storage of a sparse tensor.
    pub struct Print = "sparse_tensor.print" {
        operands: { tensor: Is(is_sparse, SPARSE) },
        format: "$tensor attr-dict `:` type($tensor)",
    }

    /// Whether sparse tensors are kept by a run-time library.
    pub struct HasRuntimeLibrary = "sparse_tensor.has_runtime_library" {
        results: { result: I1 },
        format: "attr-dict",
    }
}

const SLICE: &str = "sparse tensor slice of any type values";
const FLAGS: &str = "strided memref of i1 values of rank 1";
const INDICES: &str = "strided memref of index values of rank 1";

fn is_slice(ty: Type) -> bool {
    Encoding::of(ty).is_some_and(|encoding| !encoding.slices.is_empty())
}

fn is_flags(ty: Type) -> bool {
    is_array(ty) && ty.element() == Type::i1()
}

fn is_indices(ty: Type) -> bool {
    is_array(ty) && ty.element().is_index()
}

fn verify_dimension(ir: &Ir, op: Op, dimension: i64) -> Result<()> {
    in_bounds(ir, op, "dimension", dimension, op.operand(ir, 0).ty(ir).dims().len()).map(drop)
}

fn verify_convert(ir: &Ir, op: Op) -> Result<()> {
    let (from, to) = (op.operand(ir, 0).ty(ir), op.result(ir, 0).ty(ir));
    ensure!(ir, op, from.rank() == to.rank(), "unexpected conversion mismatch in rank");
    ensure!(ir, op, !is_slice(to), "cannot convert to a sparse tensor slice");
    for (dim, (&from, &to)) in from.dims().iter().zip(to.dims()).enumerate() {
        ensure!(ir, op, from == to || to == DYNAMIC, "unexpected conversion mismatch in dimension {dim}");
    }
    Ok(())
}

/// The encodings of the operand and the result of `op`, which must store the same kinds of number.
fn alike_encodings(ir: &Ir, op: Op) -> Result<[Encoding; 2]> {
    let (source, result) = (op.operand(ir, 0), op.result(ir, 0));
    let (from, to) = (encoding(ir, source), encoding(ir, result));
    let same_widths = from.position_type() == to.position_type() && from.coordinate_type() == to.coordinate_type();
    ensure!(ir, op, same_widths, "Crd/Pos width mismatch between source/dest tensors");
    ensure!(
        ir,
        op,
        source.ty(ir).element() == result.ty(ir).element(),
        "Element type mismatch between source/dest tensors"
    );
    Ok([from, to])
}

fn verify_reinterpret_map(ir: &Ir, op: Op) -> Result<()> {
    let [from, to] = alike_encodings(ir, op)?;
    ensure!(ir, op, from.levels == to.levels, "Level type mismatch between source/dest tensors");
    let same_sizes =
        from.level_shape(op.operand(ir, 0).ty(ir).dims()) == to.level_shape(op.result(ir, 0).ty(ir).dims());
    ensure!(ir, op, same_sizes, "Level size mismatch between source/dest tensors");
    Ok(())
}

fn verify_reorder(ir: &Ir, op: Op) -> Result<()> {
    let [from, to] = alike_encodings(ir, op)?;
    let is_list = |it: &Encoding| it.is_coordinate_list(0) && it.levels.last().is_some_and(|last| !last.nonunique);
    ensure!(ir, op, is_list(&from) && is_list(&to), "Expected COO sparse tensors only");
    ensure!(ir, op, from.dim_to_level == to.dim_to_level, "Unmatched dim2lvl map between input and result COO");
    Ok(())
}

fn verify_concatenate(ir: &Ir, op: Op) -> Result<()> {
    let shape = op.result(ir, 0).ty(ir).dims();
    ensure!(ir, op, op.operands(ir).len() > 1, "Need at least two tensors to concatenate.");
    let along = in_bounds(ir, op, "dimension", Concatenate(op).dimension(ir), shape.len())?;
    for (index, input) in op.operand_types(ir).enumerate() {
        ensure!(ir, op, input.has_static_shape(), "Input tensor ${index} has dynamic shape");
        ensure!(
            ir,
            op,
            input.rank() == Some(shape.len()),
            "Input tensor ${index} has a different rank from the output tensor"
        );
    }
    for (dim, &size) in shape.iter().enumerate().filter(|&(_, &size)| size != DYNAMIC) {
        let mut sizes = op.operand_types(ir).map(|input| input.dims()[dim]);
        if dim == along {
            let adds_up = sizes.try_fold(0, i64::checked_add) == Some(size);
            ensure!(ir, op, adds_up, "the inputs' sizes must add up to the result's along the concatenated dimension");
        } else {
            ensure!(
                ir,
                op,
                sizes.all(|it| it == size),
                "All dimensions (expect for the concatenating one) should be equal."
            );
        }
    }
    Ok(())
}

fn verify_translate(ir: &Ir, op: Op) -> Result<()> {
    let map = CrdTranslate(op).encoder(ir).dim_to_level;
    let counts = match CrdTranslate(op).direction(ir) {
        Direction::DimToLevel => (map.dims(), map.results().len()),
        Direction::LevelToDim => (map.results().len(), map.dims()),
    };
    ensure!(ir, op, counts == (op.operands(ir).len(), op.results(ir).len()), "Coordinate rank mismatch with encoding");
    Ok(())
}
