//! What every structured op must satisfy.

use tenbuf_ir::decl::*;
use tenbuf_ir::smallvec::{SmallVec, smallvec};

use crate::nest::Nest;
use crate::payload::{self, Payload};
use crate::structured::{element, is_indexed, shape};
use crate::{Broadcast, Map, Reduce, Structured, Transpose, Yield};

/// Checks the operands, loops, payload and results of a structured op.
pub(crate) fn structured(ir: &Ir, op: Op) -> Result<()> {
    let view = Structured::known(ir, op);
    for (position, ty) in op.operand_types(ir).enumerate() {
        ensure!(ir, op, !is_indexed(ty) || ty.rank().is_some(), "operand #{position} must be ranked, but got '{ty}'");
    }
    destinations(ir, op)?;
    match view.meaning.payload {
        Payload::Region => region(ir, view)?,
        _ => payload::verify(ir, view)?,
    }
    let nest = Nest::of(ir, view).map_err(|message| op.error(ir, message))?;
    for (position, (map, ty)) in nest.maps.iter().zip(op.operand_types(ir)).enumerate() {
        let (rank, results) = (shape(ty).len(), map.results().len());
        ensure!(
            ir,
            op,
            rank == results,
            "expected operand #{position} rank ({rank}) to match the result rank of indexing_map ({results})"
        );
    }
    extents(ir, op, nest, &op.operand_types(ir).collect::<SmallVec<[Type; 6]>>())
}

/// Whether a verified op would still verify if its operands had `types`, which differ only in sizes and layouts.
pub(crate) fn admits(ir: &Ir, view: Structured, types: &[Type]) -> bool {
    let (op, inputs) = (view.op(), view.inputs(ir).len());
    let are_alike = |types: &[Type]| types.iter().all(|ty| ty.dims() == types[0].dims());
    (!op.is::<Map>(ir) || are_alike(types))
        && (!op.is::<Reduce>(ir) || (are_alike(&types[..inputs]) && are_alike(&types[inputs..])))
        && Nest::of(ir, view).is_ok_and(|nest| extents(ir, op, nest, types).is_ok())
}

/// Checks that the op works on tensors, with a result for each destination, or else on buffers.
pub(crate) fn destinations(ir: &Ir, op: Op) -> Result<()> {
    let has = |test: fn(Type) -> bool| op.operand_types(ir).any(test);
    let on_tensors = has(Type::is_tensor);
    ensure!(ir, op, !(on_tensors && has(Type::is_memref)), "expected to have pure tensor or buffer semantics");
    let outputs = op.destinations(ir).values(ir);
    let (results, wanted) = (op.results(ir).len(), if on_tensors { outputs.len() } else { 0 });
    ensure!(
        ir,
        op,
        results == wanted,
        "expected the number of tensor results ({results}) to be equal to the number of output tensors ({wanted})"
    );
    for (index, (output, result)) in outputs.iter().map(|output| output.ty(ir)).zip(op.result_types(ir)).enumerate() {
        ensure!(
            ir,
            op,
            output == result,
            "expected type of output #{index} ('{output}') to match type of corresponding result ('{result}')"
        );
    }
    Ok(())
}

fn region(ir: &Ir, view: Structured) -> Result<()> {
    let op = view.op();
    let body = view.body(ir).ok_or_else(|| op.error(ir, "expects to have 1 region with 1 block"))?;
    ensure!(
        ir,
        op,
        body.arguments(ir).len() == op.operands(ir).len(),
        "expected as many non-induction variable region arguments as the number of input/output operands"
    );
    for (index, (found, wanted)) in body.argument_types(ir).zip(op.operand_types(ir).map(element)).enumerate() {
        ensure!(
            ir,
            op,
            found == wanted,
            "expected type of bb argument #{index} ('{found}') to match element or self type of the corresponding operand ('{wanted}')"
        );
    }
    let (end, outputs) = (body.terminator(ir), view.outputs(ir));
    let (count, wanted) = (Yield(end).values(ir).len(), outputs.len());
    ensure!(
        ir,
        end,
        count == wanted,
        "expected number of yield values ({count}) to match the number of inits / outs operands of the enclosing LinalgOp ({wanted})"
    );
    for (number, (found, output)) in (1..).zip(end.operand_types(ir).zip(outputs)) {
        let wanted = element(output.ty(ir));
        ensure!(
            ir,
            end,
            found == wanted,
            "type of yield operand {number} ('{found}') doesn't match the element type of the enclosing linalg.generic op ('{wanted}')"
        );
    }
    Ok(())
}

/// Where every loop has a static extent, checks that the first and last iteration stay within each operand.
fn extents(ir: &Ir, op: Op, nest: &Nest, types: &[Type]) -> Result<()> {
    if op.is::<Reduce>(ir) || op.is::<Transpose>(ir) || op.is::<Broadcast>(ir) {
        return same_extents(ir, op, nest, types);
    }
    let mut last: SmallVec<[i64; 12]> = SmallVec::new();
    for &(operand, dimension) in &nest.bounds {
        match types[operand].dims()[dimension] {
            DYNAMIC => return Ok(()),
            extent => last.push(extent - 1),
        }
    }
    let first: SmallVec<[i64; 12]> = smallvec![0; last.len()];
    for (position, (map, &ty)) in nest.maps.iter().zip(types).enumerate() {
        for (dimension, (expr, &size)) in map.results().iter().zip(shape(ty)).enumerate() {
            if size == DYNAMIC || size == 0 {
                continue;
            }
            let ends = expr.eval(&first, &[]).zip(expr.eval(&last, &[]));
            let Some((start, end)) = ends.filter(|&(start, end)| start.min(end) >= 0) else {
                return Err(op.error(
                    ir,
                    format!("unexpected result less than 0 or undefined at expression #{dimension} in {map}"),
                ));
            };
            let (needed, is_exact) = (i128::from(start.max(end)) + 1, expr.as_dim().is_some());
            ensure!(
                ir,
                op,
                if is_exact { needed == size.into() } else { needed <= size.into() },
                "inferred input/output operand #{position} has shape's dimension #{dimension} to be {}{needed}, but found {size}",
                if is_exact { "" } else { "greater than or equal to " }
            );
        }
    }
    Ok(())
}

/// Checks that all dimensions that one loop indexes have the same size, or are all dynamic.
fn same_extents(ir: &Ir, op: Op, nest: &Nest, types: &[Type]) -> Result<()> {
    for (position, (map, &ty)) in nest.maps.iter().zip(types).enumerate() {
        for (dimension, (expr, &size)) in map.results().iter().zip(shape(ty)).enumerate() {
            let Some((first, its)) = expr.as_dim().map(|dim| nest.bounds[dim]) else { continue };
            ensure!(
                ir,
                op,
                size == types[first].dims()[its],
                "dimension #{dimension} of operand #{position} doesn't match dimension #{its} of operand #{first}"
            );
        }
    }
    Ok(())
}
