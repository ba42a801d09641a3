//! Ops whose bodies compute one element each: linalg's, and whatever else [`build`]s an array.

use smallvec::smallvec;
use tenbuf_dialect_linalg::Structured;
use tenbuf_ir::{AffineMap, Attr, Op, Region, Value};

use crate::machine::{Data, Datum, Machine, Result};
use crate::memory::AccessKind;
use crate::term::{Head, Level, List, ONE, Term, Window, ZERO, points};

/// A reduction of at most this many steps is spelled out, so that it meets its folded forms.
const FEW_STEPS: i64 = 16;

pub(super) type Element<'e> = &'e mut dyn FnMut(&mut Machine, &[Term]) -> Result<Term>;

/// Runs `run` with an index for each of `extents`, and gives it their level.
fn with_indices<T>(
    m: &mut Machine,
    extents: &[Term],
    run: impl FnOnce(&mut Machine, Level, &[Term]) -> Result<T>,
) -> Result<T> {
    let level = m.body_level;
    if u32::from(level) >= u64::BITS {
        return Err(m.unknown("is inside too many element bodies"));
    }
    let indices = m.terms.indices(level, extents);
    m.body_level += 1;
    let has_points = extents.iter().all(|&extent| m.terms.as_int(extent) > Some(0));
    let outcome = match has_points {
        true => run(m, level, &indices),
        false => {
            let domain = m.terms.tuple(extents);
            m.under(domain, |m| run(m, level, &indices))
        }
    };
    m.body_level -= 1;
    outcome
}

/// The array of `shape` with the elements that `element` gives.
pub(super) fn build(m: &mut Machine, shape: &[Term], element: Element) -> Result<Term> {
    if let Some(sizes) = m.terms.small_sizes(shape) {
        let mut elements = Vec::new();
        for point in points(&sizes) {
            let indices = m.terms.ints(&point);
            elements.push(element(m, &indices)?);
        }
        return Ok(m.terms.listed(shape, &elements));
    }
    with_indices(m, shape, |m, level, indices| {
        let element = element(m, indices)?;
        Ok(m.terms.build(level, shape, indices, element))
    })
}

/// Runs a body that stands for many runs in no fixed order. So it must leave no trace but its results.
pub(super) fn run_body(m: &mut Machine, region: Region, arguments: &[Term]) -> Result<List> {
    let (mark, effects) = (m.memory.mark(), m.effects);
    let results = m.run_region(region, arguments.iter().map(|&it| Datum::Value(it)).collect::<Data>())?;
    let accesses = &m.memory.accesses[mark.accesses..];
    let writes_outside = accesses
        .iter()
        .any(|it| it.kind == AccessKind::Write && m.memory.root(it.buffer.allocation) < mark.allocations);
    if m.effects != effects || writes_outside || !m.memory.changes(mark).is_empty() {
        return Err(m.unknown("has a body with side effects"));
    }
    let scalar = |datum: &Datum| match *datum {
        Datum::Value(term) if !m.terms.is_array(term) => Ok(term),
        _ => Err(m.unknown("has elements that are not scalars")),
    };
    results.iter().map(scalar).collect()
}

pub(super) fn index(m: &mut Machine, op: Op) -> Result {
    let dim = op.attr(m.ir, "dim").and_then(Attr::as_int).and_then(|dim| m.indices.get(dim as usize).copied());
    m.give(dim.ok_or_else(|| m.unknown("names no loop"))?)
}

struct Nest<'a> {
    op: Op,
    maps: &'static [AffineMap],
    /// The contents of each operand, unless the op does not read them.
    contents: Vec<Option<Term>>,
    extents: List,
    outputs: &'a [Value],
    /// The loops that no output's map names, in order.
    reduced: Vec<usize>,
}

pub(super) fn structured(m: &mut Machine, op: Op) -> Result {
    let ir = m.ir;
    let view = Structured::of(ir, op).expect("the op is structured");
    let (maps, operands, outputs) = (view.indexing_maps(ir), op.operands(ir), view.outputs(ir));
    let first_output = operands.len() - outputs.len();
    let body = op.regions(ir).first().and_then(|region| region.only_block(ir));
    let body = body.filter(|body| body.arguments(ir).len() == operands.len() && !outputs.is_empty());
    let body = body.ok_or_else(|| m.unknown("has no body with an argument for each operand"))?;

    let shapes: Vec<List> = operands.iter().map(|&operand| m.shape_of(operand)).collect::<Result<_>>()?;
    let extents: List = view.loop_bounds(ir).iter().map(|&(operand, dim)| shapes[operand][dim]).collect();
    require_bounds(m, maps, &shapes, &extents)?;
    let reduced = reduced_loops(&maps[first_output..], &shapes[first_output..], extents.len());
    let reduced = reduced.ok_or_else(|| m.unknown("does not write each element of its outputs in the same way"))?;
    // With no step to take, a reduction leaves its outputs as they are.
    let may_be_idle = reduced.iter().any(|&dim| m.terms.as_int(extents[dim]) <= Some(0));

    let mut contents = Vec::new();
    for (position, (&operand, argument)) in operands.iter().zip(body.arguments(ir)).enumerate() {
        let is_read = !argument.is_unused(ir) || (position >= first_output && may_be_idle);
        contents.push(if is_read { Some(m.contents(operand)?) } else { None });
    }
    let body_mark = m.memory.mark();
    let nest = Nest { op, maps, contents, extents, outputs, reduced };
    let mut results = List::new();
    for (output, shape) in shapes[first_output..].iter().enumerate() {
        results.push(build(m, shape, &mut |m, indices| nest.element(m, output, indices))?);
    }
    nest.check_overlaps(m, body_mark.accesses)?;
    outputs
        .iter()
        .zip(results)
        .enumerate()
        .try_for_each(|(position, (&output, term))| m.deliver(output, position, term))
}

fn require_bounds(m: &mut Machine, maps: &[AffineMap], shapes: &[List], extents: &[Term]) -> Result {
    let mut others = Vec::new();
    for (map, shape) in maps.iter().zip(shapes) {
        for (&expr, &size) in map.results().iter().zip(shape) {
            match expr.as_dim() {
                Some(dim) => m.require_equal(size, extents[dim])?,
                None => others.push((expr, size)),
            }
        }
    }
    if others.is_empty() || extents.contains(&ZERO) {
        return Ok(());
    }
    with_indices(m, extents, |m, _, indices| {
        others.iter().try_for_each(|&(expr, size)| {
            let index = m.terms.affine(expr, indices, &[]);
            m.require_inside(&Window::point(&[index]), &[size])
        })
    })
}

/// The loops that the outputs leave out, if they all leave out the same and name each other one once.
fn reduced_loops(maps: &[AffineMap], shapes: &[List], loops: usize) -> Option<Vec<usize>> {
    let mut common = None;
    for (map, shape) in maps.iter().zip(shapes) {
        let mut is_named = vec![false; loops];
        for (expr, &size) in map.results().iter().zip(shape) {
            match expr.as_dim() {
                Some(dim) if !is_named[dim] => is_named[dim] = true,
                None if expr.as_constant() == Some(0) && size == ONE => {}
                _ => return None,
            }
        }
        if *common.get_or_insert_with(|| is_named.clone()) != is_named {
            return None;
        }
    }
    let is_named = common?;
    Some((0..loops).filter(|&dim| !is_named[dim]).collect())
}

impl Nest<'_> {
    fn first_output(&self) -> usize {
        self.maps.len() - self.outputs.len()
    }

    /// The element of operand `position` at the loop indices `point`.
    fn load(&self, m: &mut Machine, position: usize, point: &[Term]) -> Term {
        match self.contents[position] {
            Some(array) if m.terms.is_array(array) => {
                let indices: List =
                    self.maps[position].results().iter().map(|&expr| m.terms.affine(expr, point, &[])).collect();
                m.terms.at(array, &indices)
            }
            Some(scalar) => scalar,
            None => ZERO,
        }
    }

    /// The outputs after one run of the body, with the reduced loops at `step`.
    fn advance(&self, m: &mut Machine, point: &[Term], step: &[Term], outputs: &[Term]) -> Result<List> {
        let mut point = List::from(point);
        self.reduced.iter().zip(step).for_each(|(&dim, &index)| point[dim] = index);
        let mut arguments: List = (0..self.first_output()).map(|position| self.load(m, position, &point)).collect();
        arguments.extend_from_slice(outputs);
        let outer = std::mem::replace(&mut m.indices, point);
        let results = run_body(m, self.op.region(m.ir, 0), &arguments);
        m.indices = outer;
        results
    }

    /// The element of `output` at `indices`. Loops are named by their place in the output, so their order is invisible.
    fn element(&self, m: &mut Machine, output: usize, indices: &[Term]) -> Result<Term> {
        let mut point: List = smallvec![ZERO; self.extents.len()];
        for (expr, &index) in self.maps[self.first_output() + output].results().iter().zip(indices) {
            expr.as_dim().into_iter().for_each(|dim| point[dim] = index);
        }
        let mut values: List =
            (self.first_output()..self.maps.len()).map(|position| self.load(m, position, &point)).collect();
        let extents: List = self.reduced.iter().map(|&dim| self.extents[dim]).collect();
        if let Some(sizes) = m.terms.sizes_up_to(&extents, FEW_STEPS) {
            for step in points(&sizes) {
                let step = m.terms.ints(&step);
                values = self.advance(m, &point, &step, &values)?;
            }
            return Ok(values[output]);
        }
        with_indices(m, &extents, |m, level, step| {
            let so_far: List = (0..values.len()).map(|it| m.terms.scalar(Head::Accumulator(level, it), &[])).collect();
            let next = self.advance(m, &point, step, &so_far)?;
            let step = m.terms.tuple(step);
            Ok(m.terms.scalar(Head::Reduction(level, output), &[&[step], &values[..], &next[..]].concat()))
        })
    }

    /// The terms take every read to come before every write. So an output must be apart from all else that the op
    /// touches, but for an input of which each run reads just the element that it then writes.
    fn check_overlaps(&self, m: &mut Machine, body_accesses: usize) -> Result {
        let operands = self.op.operands(m.ir);
        for output in self.first_output()..operands.len() {
            let Datum::Buffer(written) = m.get(operands[output])? else { continue };
            let mut others: Vec<_> = m.memory.accesses[body_accesses..].iter().map(|it| it.buffer.clone()).collect();
            for other in (0..operands.len()).filter(|&other| other != output) {
                let Datum::Buffer(buffer) = m.get(operands[other])? else { continue };
                let is_input = other < self.first_output();
                let is_same_place = buffer.allocation == written.allocation
                    && (&buffer.shape, buffer.offset) == (&written.shape, written.offset)
                    && (0..buffer.shape.len())
                        .all(|dim| buffer.shape[dim] == ONE || buffer.strides[dim] == written.strides[dim]);
                let is_elementwise = is_same_place && self.reduced.is_empty() && self.are_maps_alike(other, output);
                if !(is_input && (is_elementwise || self.contents[other].is_none())) {
                    others.push(buffer);
                }
            }
            if !others.iter().all(|other| m.memory.are_disjoint(m.terms, &written, other)) {
                return Err(m.unknown("may overwrite elements that it has yet to read"));
            }
        }
        Ok(())
    }

    /// Whether two operands are indexed alike. A loop of one step is the constant 0.
    fn are_maps_alike(&self, a: usize, b: usize) -> bool {
        let is_zero = |expr: tenbuf_ir::AffineExpr| {
            expr.as_constant() == Some(0) || expr.as_dim().is_some_and(|dim| self.extents[dim] == ONE)
        };
        self.maps[a].results().iter().zip(self.maps[b].results()).all(|(&a, &b)| a == b || (is_zero(a) && is_zero(b)))
    }
}
