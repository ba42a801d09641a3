//! The ops between a sparse tensor and the arrays that store it.

use tenbuf_ir::decl::*;

use super::{SPARSE, encoding, in_bounds, is_sparse};
use crate::{Encoding, Format};

op! {
    /// The sparse tensor that these arrays store.
    pub struct Assemble = "sparse_tensor.assemble" {
        operands: { levels: [Is(is_level_array, LEVEL_ARRAY)], values: RankedTensor },
        results: { result: Is(is_sparse, SPARSE) },
        traits: [Pure],
        format: "` ` `(` $levels `)` `,` $values attr-dict `:` `(` type($levels) `)` `,` type($values) `to` type($result)",
        verify: |ir, op| {
            let (view, tensor) = (Assemble(op), op.result(ir, 0));
            ensure!(ir, op, tensor.ty(ir).has_static_shape(), "the sparse-tensor must have static shape");
            verify_arrays(ir, op, tensor, view.levels(ir), view.values(ir))
        },
    }

    /// Copies the storage of a sparse tensor into arrays, and says how much of each is used.
    pub struct Disassemble = "sparse_tensor.disassemble" {
        operands: { tensor: Is(is_sparse, SPARSE), out_levels: [Is(is_level_array, LEVEL_ARRAY)], out_values: RankedTensor },
        results: {
            ret_levels: [Is(is_level_array, LEVEL_ARRAY)], ret_values: RankedTensor,
            lvl_lens: [Is(is_length, LENGTH)], val_len: Is(is_length, LENGTH),
        },
        traits: [Pure, SameVariadicSize],
        format: "$tensor attr-dict `:` type($tensor) `out_lvls` `(` $out_levels `:` type($out_levels) `)` \
                 `out_vals` `(` $out_values `:` type($out_values) `)` \
                 `->` `(` type($ret_levels) `)` `,` type($ret_values) `,` `(` type($lvl_lens) `)` `,` type($val_len)",
        verify: verify_disassemble,
        names: name_by_fields,
    }

    /// The positions of a level.
    pub struct Positions = "sparse_tensor.positions" {
        operands: { tensor: Is(is_sparse, SPARSE) },
        results: { result: RankedMemRef },
        attrs: { level: IndexAttr },
        traits: [Pure],
        format: "$tensor attr-dict `:` type($tensor) `to` type($result)",
        verify: |ir, op| {
            let encoding = encoding(ir, op.operand(ir, 0));
            in_bounds(ir, op, "level", Positions(op).level(ir), encoding.levels.len())?;
            verify_view(ir, op, view_type(ir, op, &encoding, encoding.position_type()))
        },
    }

    /// The coordinates of a level.
    pub struct Coordinates = "sparse_tensor.coordinates" {
        operands: { tensor: Is(is_sparse, SPARSE) },
        results: { result: RankedMemRef },
        attrs: { level: IndexAttr },
        traits: [Pure],
        format: "$tensor attr-dict `:` type($tensor) `to` type($result)",
        verify: |ir, op| {
            let encoding = encoding(ir, op.operand(ir, 0));
            let level = in_bounds(ir, op, "level", Coordinates(op).level(ir), encoding.levels.len())?;
            let ty = view_type(ir, op, &encoding, encoding.coordinate_type());
            let interleaved = encoding.shared_coordinates_start().is_some_and(|start| start <= level);
            verify_view(ir, op, if interleaved { ty.with_dynamic_layout() } else { ty })
        },
    }

    /// The one array in which the trailing levels keep their coordinates.
    pub struct CoordinatesBuffer = "sparse_tensor.coordinates_buffer" {
        operands: { tensor: Is(is_sparse, SPARSE) },
        results: { result: RankedMemRef },
        traits: [Pure],
        format: "$tensor attr-dict `:` type($tensor) `to` type($result)",
        verify: |ir, op| {
            let encoding = encoding(ir, op.operand(ir, 0));
            ensure!(ir, op, encoding.shared_coordinates_start().is_some(), "expected sparse tensor with a COO region");
            verify_view(ir, op, view_type(ir, op, &encoding, encoding.coordinate_type()))
        },
    }

    /// The stored elements.
    pub struct Values = "sparse_tensor.values" {
        operands: { tensor: Is(is_sparse, SPARSE) },
        results: { result: RankedMemRef },
        traits: [Pure],
        format: "$tensor attr-dict `:` type($tensor) `to` type($result)",
        verify: |ir, op| {
            let tensor = op.operand(ir, 0);
            verify_view(ir, op, view_type(ir, op, &encoding(ir, tensor), tensor.ty(ir).element()))
        },
    }
}

const LEVEL_ARRAY: &str = "ranked tensor of signless integer or index values";
const LENGTH: &str = "a signless integer or index, or a 0D tensor of one";

fn is_count(ty: Type) -> bool {
    ty.is_index() || ty.is_signless()
}

fn is_level_array(ty: Type) -> bool {
    ty.is_tensor() && ty.rank().is_some() && is_count(ty.element())
}

fn is_length(ty: Type) -> bool {
    is_count(ty) || (is_level_array(ty) && ty.rank() == Some(0))
}

/// The type of an array of the operand of `op`: one row for each batch.
fn view_type(ir: &Ir, op: Op, encoding: &Encoding, element: Type) -> Type {
    let mut shape = encoding.level_shape(op.operand(ir, 0).ty(ir).dims());
    shape.truncate(encoding.levels.iter().take_while(|level| level.format == Format::Batch).count());
    shape.push(DYNAMIC);
    Type::memref(&shape, element, None, None)
}

fn verify_view(ir: &Ir, op: Op, wanted: Type) -> Result<()> {
    let found = op.result(ir, 0).ty(ir);
    ensure!(
        ir,
        op,
        found == wanted,
        "inferred type(s) '{wanted}' are incompatible with return type(s) of operation '{found}'"
    );
    Ok(())
}

fn verify_disassemble(ir: &Ir, op: Op) -> Result<()> {
    let view = Disassemble(op);
    let (given, returned) = (view.out_levels(ir), view.ret_levels(ir));
    ensure!(
        ir,
        op,
        view.out_values(ir).ty(ir) == view.ret_values(ir).ty(ir),
        "output values and return value type mismatch"
    );
    let same = given.iter().map(|it| it.ty(ir)).eq(returned.iter().map(|it| it.ty(ir)));
    ensure!(ir, op, same, "output levels and return levels type mismatch");
    verify_arrays(ir, op, view.tensor(ir), returned, view.ret_values(ir))
}

fn verify_arrays(ir: &Ir, op: Op, tensor: Value, levels: &[Value], values: Value) -> Result<()> {
    let encoding = encoding(ir, tensor);
    let shared = encoding.shared_coordinates_start();
    let mut wanted = Vec::new();
    for level in &encoding.levels[..shared.map_or(encoding.levels.len(), |start| start + 1)] {
        wanted.extend(level.format.has_positions().then(|| encoding.position_type()));
        wanted.extend(level.format.has_coordinates().then(|| encoding.coordinate_type()));
    }
    ensure!(ir, op, wanted.len() == levels.len(), "inconsistent number of fields between input/output");
    if let (Some(start), Some(tuples)) = (shared, levels.last()) {
        let fits = matches!(*tuples.ty(ir).dims(), [_, width] if width == (encoding.levels.len() - start) as i64);
        ensure!(ir, op, fits, "input/output trailing COO level-ranks don't match");
    }
    wanted.push(tensor.ty(ir).element());
    let same = levels.iter().chain([&values]).map(|array| array.ty(ir).element()).eq(wanted);
    ensure!(ir, op, same, "input/output element-types don't match");
    Ok(())
}
