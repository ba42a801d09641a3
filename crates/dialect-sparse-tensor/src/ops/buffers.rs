//! What the sparsifier lowers to: growing and sorting arrays, and the record of their sizes.

use tenbuf_ir::decl::*;
use tenbuf_ir::{DialectSyntax, inventory};

use super::{ARRAY, in_bounds, is_array};
use crate::{Encoding, Format};

enum_attr! {
    /// A sorting algorithm.
    pub enum SortKind = bare "sparse_tensor.SparseTensorSortAlgorithm" {
        HybridQuick = "hybrid_quick_sort", InsertionStable = "insertion_sort_stable", Quick = "quick_sort", Heap = "heap_sort",
    }
}

enum_attr! {
    /// A field of a storage specifier.
    pub enum SpecifierKind = bare "sparse_tensor.kind" {
        LevelSize = "lvl_sz", PositionCount = "pos_mem_sz", CoordinateCount = "crd_mem_sz", ValueCount = "val_mem_sz",
        DimOffset = "dim_offset", DimStride = "dim_stride",
    }
}

const SPECIFIER: &str = "sparse_tensor.storage_specifier";

inventory::submit! {
    DialectSyntax::ty(SPECIFIER, parse_specifier, |params, p| p.angled("", |p| p.each(params, |p, &it| p.attr(it))))
}

fn parse_specifier(p: &mut Parser) -> Result<Vec<Attr>> {
    let (loc, attr) = (p.loc(), p.angled(Parser::attr)?);
    let encoding =
        Encoding::from_attr(attr).ok_or_else(|| Diagnostic::error(loc, "expected a sparse tensor encoding"))?;
    Ok(vec![encoding.for_specifier()])
}

fn specified(ty: Type) -> Option<Encoding> {
    Encoding::from_attr(*ty.as_dialect().filter(|item| item.name.as_str() == SPECIFIER)?.params.first()?)
}

fn is_specifier(ty: Type) -> bool {
    specified(ty).is_some()
}

op! {
    /// A record of the sizes of a sparse tensor's storage: all zero, or those of `source`.
    pub struct SpecifierInit = "sparse_tensor.storage_specifier.init" {
        operands: { source: Optional(Is(is_specifier, "metadata")) },
        results: { result: Is(is_specifier, "metadata") },
        traits: [Pure],
        format: "attr-dict (`with` $source^)? `:` (`from` type($source)^ `to`)? type($result)",
    }

    /// One field of the record.
    pub struct SpecifierGet = "sparse_tensor.storage_specifier.get" {
        operands: { specifier: Is(is_specifier, "metadata") },
        results: { result: Index },
        attrs: { specifierKind: SpecifierKind },
        optional: { level: IndexAttr },
        traits: [Pure],
        format: "$specifier $specifierKind (`at` $level^)? attr-dict `:` type($specifier)",
        verify: |ir, op| verify_field(ir, op, SpecifierGet(op).specifierKind(ir), SpecifierGet(op).level(ir)),
    }

    /// The record with one field changed.
    pub struct SpecifierSet = "sparse_tensor.storage_specifier.set" {
        operands: { specifier: SameAs("result"), value: Index },
        results: { result: Is(is_specifier, "metadata") },
        attrs: { specifierKind: SpecifierKind },
        optional: { level: IndexAttr },
        traits: [Pure],
        format: "$specifier $specifierKind (`at` $level^)? `with` $value attr-dict `:` type($result)",
        verify: |ir, op| verify_field(ir, op, SpecifierSet(op).specifierKind(ir), SpecifierSet(op).level(ir)),
    }

    /// Appends `value`, once or `n` times, to a buffer that grows if it must.
    pub struct PushBack = "sparse_tensor.push_back" {
        operands: { size: Index, buffer: Is(is_array, ARRAY), value: ElementOf("buffer"), n: Optional(Index) },
        results: { outBuffer: SameAs("buffer"), newSize: Index },
        optional: { inbounds: UnitAttr },
        format: "(`inbounds` $inbounds^)? $size `,` $buffer `,` $value (`,` $n^)? attr-dict \
                 `:` type($size) `,` type($buffer) `,` type($value) (`,` type($n)^)?",
        verify: |ir, op| {
            let count = PushBack(op).n(ir).and_then(|n| n.constant_int(ir));
            ensure!(ir, op, count.is_none_or(|count| count >= 1), "n must be not less than 1");
            Ok(())
        },
        names: name_by_fields,
    }

    /// Sorts the first `n` tuples of `xy`, and moves the elements of `ys` along with them.
    pub struct Sort = "sparse_tensor.sort" {
        operands: { n: Index, xy: Is(is_keys, "strided memref of integer or index values of rank 1"), ys: [Is(is_array, ARRAY)] },
        attrs: { perm_map: AffineMapAttr, algorithm: SortKind },
        optional: { ny: IndexAttr },
        format: "$algorithm $n `,` $xy (`jointly` $ys^)? attr-dict `:` type($xy) (`jointly` type($ys)^)?",
        verify: verify_sort,
    }
}

fn is_keys(ty: Type) -> bool {
    is_array(ty) && (ty.element().is_integer() || ty.element().is_index())
}

fn verify_field(ir: &Ir, op: Op, kind: SpecifierKind, level: Option<i64>) -> Result<()> {
    let Some(encoding) = specified(op.operand(ir, 0).ty(ir)) else { return Ok(()) };
    if kind == SpecifierKind::ValueCount {
        ensure!(ir, op, level.is_none(), "redundant level argument for querying value memory size");
        return Ok(());
    }
    let of_slice = matches!(kind, SpecifierKind::DimOffset | SpecifierKind::DimStride);
    ensure!(ir, op, !(of_slice && encoding.slices.is_empty()), "requested slice data on non-slice tensor");
    let level = level.ok_or_else(|| op.error(ir, "missing level argument"))?;
    let format = encoding.levels[in_bounds(ir, op, "level", level, encoding.levels.len())?].format;
    let exists = kind != SpecifierKind::PositionCount || format != Format::Singleton;
    ensure!(ir, op, exists, "requested position memory size on a singleton level");
    Ok(())
}

fn verify_sort(ir: &Ir, op: Op) -> Result<()> {
    let (sort, map) = (Sort(op), Sort(op).perm_map(ir));
    ensure!(ir, op, map.dims() > 0, "Expected rank(perm_map) > 1, got 0");
    ensure!(ir, op, map.is_permutation(), "Expected a permutation map");
    let Some(count) = sort.n(ir).constant_int(ir) else { return Ok(()) };
    let keys = count.saturating_mul(sort.ny(ir).unwrap_or(0).saturating_add(map.dims() as i64));
    for (&buffer, least) in [(&sort.xy(ir), keys)].into_iter().chain(sort.ys(ir).iter().map(|ys| (ys, count))) {
        let size = buffer.ty(ir).dims()[0];
        ensure!(ir, op, size == DYNAMIC || size >= least, "expected a buffer of at least {least} elements, got {size}");
    }
    Ok(())
}
