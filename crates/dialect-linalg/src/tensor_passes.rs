//! What lets copies and temporaries be removed around structured ops: which only fill or rearrange, and how to change
//! what one reads.

use tenbuf_dialect_bufferization::{Indexing, Rearrangement, Uniform};
use tenbuf_ir::decl::AttrType;
use tenbuf_ir::{AffineExpr, AffineMap, AffineOp, Attr, Budget, DYNAMIC, Ir, Op, OpView, Use, Value, register_model};

use crate::{BatchMatmul, Broadcast, Copy, Fill, Generic, IteratorType, Map, Matmul, Structured, Transpose};

/// An op with more operands than this is left alone, since each change costs as much as all of them.
pub(crate) const MAX_OPERANDS: Budget = Budget::new("operands of an op that is changed", 32);

pub(crate) struct LoopNest;
register_model!(Uniform: LoopNest => Fill, Generic, Map);
register_model!(Rearrangement: LoopNest => Copy, Transpose, Broadcast, Generic);

/// What the payload of an op with one result yields, if that is all that it does.
fn only_yielded(ir: &Ir, view: Structured) -> Option<Value> {
    let end = view.body(ir)?.first(ir).filter(|first| first.next(ir).is_none())?;
    (view.op().results(ir).len() == 1).then(|| end.operand(ir, 0))
}

impl Uniform for LoopNest {
    fn element(&self, ir: &Ir, op: Op) -> Option<Value> {
        let (view, result) = (Structured::known(ir, op), op.results(ir).first()?);
        let element = match op.is::<Fill>(ir) {
            true => op.operand(ir, 0),
            false => only_yielded(ir, view).filter(|value| value.block(ir) != view.body(ir))?,
        };
        (element.ty(ir) == result.ty(ir).element() && view.covers(ir, op.destinations(ir).next()?)).then_some(element)
    }
}

impl Rearrangement for LoopNest {
    fn source(&self, ir: &Ir, op: Op) -> Option<(Use, AffineMap)> {
        let view = Structured::known(ir, op);
        let (&[input], &[output], &[result]) = (view.inputs(ir), view.outputs(ir), op.results(ir)) else { return None };
        let is_forwarded = || only_yielded(ir, view) == view.body(ir).map(|body| body.argument(ir, 0));
        let maps = view.indexing_maps(ir);
        let is_plain = |expr: &AffineExpr| expr.as_dim().is_some() || expr.as_constant().is_some();
        let fits = input.ty(ir).is_tensor()
            && input.ty(ir).element() == result.ty(ir).element()
            && [input, output].iter().all(|it| it.ty(ir).encoding().is_none())
            && maps[1].is_permutation()
            && (maps[0].results().iter().all(is_plain) || op.operand_types(ir).all(|ty| ty.has_static_shape()))
            && (!op.is::<Generic>(ir) || is_forwarded());
        fits.then(|| Some((op.slot(ir, 0), maps[0].compose(maps[1].inverse_permutation()?))))?
    }
}

fn divides(expr: AffineExpr) -> bool {
    [AffineOp::FloorDiv, AffineOp::CeilDiv, AffineOp::Mod].iter().any(|&op| expr.as_binary(op).is_some())
}

/// Gives `op` these maps. It becomes a `linalg.generic` unless its name admits them.
fn set_maps(ir: &mut Ir, op: Op, maps: &[AffineMap]) {
    let view = Structured::known(ir, op);
    let is_reordered = |(old, new): (&AffineMap, &AffineMap)| {
        let (old, results) = (old.results(), new.results());
        new.is_projected_permutation() && old.len() == results.len() && results.iter().all(|it| old.contains(it))
    };
    let keeps_batch = || maps.iter().all(|map| map.results().first() == Some(&AffineExpr::dim(0)));
    let keeps_name = (op.is::<Matmul>(ir) || (op.is::<BatchMatmul>(ir) && keeps_batch()))
        && view.indexing_maps(ir).iter().zip(maps).all(is_reordered);
    if !keeps_name {
        generalize(ir, op);
    }
    let maps: Vec<Attr> = maps.iter().copied().map(Attr::affine_map).collect();
    ir.set_attr(op, "indexing_maps", Attr::array(&maps));
}

/// Makes `op` a `linalg.generic` where it stands, except for its `indexing_maps`.
pub(crate) fn generalize(ir: &mut Ir, op: Op) {
    if op.is::<Generic>(ir) {
        return;
    }
    let view = Structured::known(ir, op);
    let iterators: Vec<Attr> = view.iterators(ir).iter().copied().map(IteratorType::make).collect();
    let segments = [view.inputs(ir).len() as i32, view.outputs(ir).len() as i32];
    crate::payload::add_body(ir, op);
    let attrs = op.discardable_attrs(ir).without("linalg.memoized_indexing_maps");
    let attrs = attrs.with("iterator_types", Attr::array(&iterators));
    ir.set_kind(op, Generic::kind());
    ir.set_attrs(op, attrs.with("operandSegmentSizes", Attr::i32_array(&segments)));
}

impl Indexing for LoopNest {
    fn can_read_through(&self, ir: &Ir, operand: Use, source: Value, map: AffineMap) -> bool {
        let (op, value) = (operand.owner(ir), operand.get(ir));
        let view = Structured::known(ir, op);
        if view.is_output(ir, operand) || op.operands(ir).len() > MAX_OPERANDS.limit() {
            return false;
        }
        let (maps, loops) = (view.indexing_maps(ir), view.iterators(ir).len());
        let (old, extents) = (maps[operand.position(ir)], view.static_extents(ir));
        let new = map.compose(old);
        // An index that is just a loop says that the loop has the extent of that dimension.
        let keeps_extent = |((index, given), &size): ((&AffineExpr, &AffineExpr), &i64)| {
            index.as_dim().is_none_or(|dim| match size == DYNAMIC || extents[dim] == DYNAMIC {
                true => given.as_dim().is_some_and(|given| old.results()[given] == *index),
                false => size == extents[dim],
            })
        };
        let others = || maps.iter().zip(op.operands(ir)).filter(|&(_, &other)| other != value).map(|(map, _)| map);
        let has_extent = |dim| others().chain([&new]).any(|map| map.results().contains(&AffineExpr::dim(dim)));
        // A division in the innermost loop would cost more than the temporary.
        let is_slow =
            |expr: &AffineExpr| expr.walk().any(|part| divides(part) && loops > 0 && part.uses_dim(loops - 1));
        (0..loops).all(has_extent)
            && new.results().iter().zip(map.results()).zip(source.ty(ir).dims()).all(keeps_extent)
            && !new.results().iter().any(is_slow)
            && op.operand_types(ir).all(|ty| ty.encoding().is_none())
    }

    fn read_through(&self, ir: &mut Ir, operand: Use, source: Value, map: AffineMap) {
        let (op, position) = (operand.owner(ir), operand.position(ir));
        let mut maps = Structured::known(ir, op).indexing_maps(ir).to_vec();
        let new = map.compose(maps[position]);
        if std::mem::replace(&mut maps[position], new) != new || source.ty(ir) != operand.get(ir).ty(ir) {
            set_maps(ir, op, &maps);
        }
        ir.set_operand(operand, source);
    }

    fn overwrites(&self, ir: &Ir, destination: Use) -> bool {
        let op = destination.owner(ir);
        let view = Structured::known(ir, op);
        let is_in_step = |other: Use| {
            !view.is_output(ir, other) && view.is_elementwise(ir, other) && view.is_elementwise(ir, destination)
        };
        let mut others = op.slots(ir).filter(|&other| other != destination && other.get(ir) == destination.get(ir));
        view.is_output(ir, destination)
            && view.covers(ir, destination)
            && !view.reads(ir, destination)
            && others.all(is_in_step)
    }

    fn can_detach(&self, ir: &Ir, destination: Use) -> bool {
        let op = destination.owner(ir);
        let view = Structured::known(ir, op);
        view.is_output(ir, destination)
            && op.operands(ir).len() <= MAX_OPERANDS.limit()
            && view.is_elementwise(ir, destination)
            && view.body(ir).is_some()
    }

    fn detach(&self, ir: &mut Ir, destination: Use, new: Value) {
        let (op, position, old) = (destination.owner(ir), destination.position(ir), destination.get(ir));
        let view = Structured::known(ir, op);
        let (mut inputs, mut maps) = (view.inputs(ir).to_vec(), view.indexing_maps(ir).to_vec());
        let (body, count, loc) = (op.entry(ir, 0), maps.len(), op.loc(ir));
        generalize(ir, op);
        ir.set_operand(destination, new);
        let (element, ty) = (body.argument(ir, position), old.ty(ir).element());
        let input = ir.add_argument(body, ty, loc);
        ir.replace_uses(element, input);
        let order: Vec<usize> = (0..inputs.len()).chain([count]).chain(inputs.len()..count).collect();
        ir.select_arguments(body, &order);
        maps.insert(inputs.len(), maps[position]);
        inputs.push(old);
        ir.set_field(op, "inputs", &inputs);
        let maps: Vec<Attr> = maps.into_iter().map(Attr::affine_map).collect();
        ir.set_attr(op, "indexing_maps", Attr::array(&maps));
    }
}
