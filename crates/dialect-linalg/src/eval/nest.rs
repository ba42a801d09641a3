//! Structured ops, run as their loops would.
//!
//! **Cost:** where no access can observe another, buffers are read once, worked on as plain arrays, and written once.
//! Otherwise each element goes through the checked heap in loop order, so an op whose input overlaps its output
//! computes what compiled code would.

use tenbuf_interp::prelude::*;
use tenbuf_interp::{Eval, Kernel};
use tenbuf_ir::{AffineExpr, AffineKind, AffineMap, AffineOp, Block};

use crate::structured::is_indexed;
use crate::{Index, Structured};

pub(crate) struct NestModel;

impl Eval for NestModel {
    fn eval(&self, m: &mut Machine, op: Op) -> Result {
        let mut nest = Nest::new(m, Structured::known(m.ir, op))?;
        let mut operands = m.take_all(op.operands(m.ir))?;
        if shape::count(&nest.extents) > 0 {
            m.spend(shape::count(&nest.extents).saturating_mul(nest.kernel.cost()))?;
            match nest.walks(m, &operands)? {
                Some(walks) => nest.run_on_arrays(m, &mut operands, &walks)?,
                None => nest.run_in_order(m, &mut operands)?,
            }
        }
        let outputs = operands.into_iter().skip(nest.inputs);
        m.finish_all(outputs.filter(|output| matches!(output, Datum::Tensor(_))))
    }

    fn prepare(&self, ir: &mut Ir, op: Op) {
        crate::payload::add_body(ir, op);
    }
}

struct Nest<'p> {
    body: Block,
    kernel: Kernel<'p>,
    maps: &'static [AffineMap],
    extents: Dims,
    /// The sizes of each operand, unless it is a single element.
    sizes: Vec<Option<Dims>>,
    inputs: usize,
    /// The operands whose elements the payload uses.
    used: Vec<usize>,
    /// For each `linalg.index`, its input of the kernel and its loop.
    counters: Vec<(usize, usize)>,
}

/// The way through the row-major elements of an operand: where it starts, and how far each loop moves.
struct Walk {
    start: i64,
    steps: Dims,
}

impl<'p> Nest<'p> {
    fn new(m: &mut Machine<'p>, view: Structured) -> Result<Self> {
        let (ir, op) = (m.ir, view.op());
        let body = view.body(ir).ok_or_else(|| m.unsupported("has no payload"))?;
        let size = |&value: &Value| is_indexed(value.ty(ir)).then(|| m.sizes(value).map(Dims::from_slice)).transpose();
        let sizes = op.operands(ir).iter().map(size).collect::<Result<Vec<_>>>()?;
        let extent = |&(operand, dim): &(usize, usize)| sizes[operand].as_ref().map_or(1, |sizes| sizes[dim]);
        let (maps, extents) = (view.indexing_maps(ir), view.loop_bounds(ir).iter().map(extent).collect::<Dims>());
        for (map, sizes) in maps.iter().zip(&sizes) {
            let Some(sizes) = sizes else { continue };
            let wanted =
                map.results().iter().zip(sizes).map(|(expr, &size)| expr.as_dim().map_or(size, |it| extents[it]));
            m.check_sizes(sizes, &wanted.collect::<Dims>())?;
        }
        let indices: Vec<Index> = body.ops(ir).filter_map(|op| op.cast(ir)).collect();
        let kernel = Kernel::new(m, body, &indices.iter().map(|index| index.result(ir)).collect::<Vec<_>>())?;
        let arguments = body.arguments(ir);
        let counters = (arguments.len()..).zip(indices.iter().map(|index| index.dim(ir) as usize)).collect();
        let used = (0..arguments.len()).filter(|&position| !arguments[position].is_unused(ir)).collect();
        Ok(Nest { body, kernel, maps, extents, sizes, inputs: view.inputs(ir).len(), used, counters })
    }

    fn indices(&self, m: &Machine, operand: usize, point: &[i64]) -> Result<Dims> {
        let indices: Option<Dims> = self.maps[operand].results().iter().map(|expr| expr.eval(point, &[])).collect();
        indices.ok_or_else(|| m.invalid("has an indexing map that overflows or divides by zero"))
    }

    fn run_in_order(&mut self, m: &mut Machine<'p>, operands: &mut [Datum]) -> Result {
        for point in shape::points(&self.extents) {
            for &operand in &self.used {
                self.kernel.inputs()[operand] = match self.sizes[operand] {
                    Some(_) => m.element_at(&operands[operand], &self.indices(m, operand, &point)?)?,
                    None => m.to_element(operands[operand].clone()),
                };
            }
            self.counters.iter().for_each(|&(input, dim)| self.kernel.inputs()[input] = Scalar::Int(point[dim]));
            self.kernel.run(m)?;
            for (operand, output) in operands.iter_mut().enumerate().skip(self.inputs) {
                m.set_element_at(
                    output,
                    &self.indices(m, operand, &point)?,
                    self.kernel.output(operand - self.inputs),
                )?;
            }
        }
        Ok(())
    }

    /// The walk of each operand, if every index is linear and in bounds, and no access can observe another.
    fn walks(&self, m: &Machine, operands: &[Datum]) -> Result<Option<Vec<Walk>>> {
        if !self.is_isolated(m, operands) || !self.maps.iter().flat_map(|map| map.results()).all(|&it| is_linear(it)) {
            return Ok(None);
        }
        let mut walks = Vec::new();
        for (operand, sizes) in self.sizes.iter().enumerate() {
            let (sizes, mut point) = (sizes.as_deref().unwrap_or_default(), Dims::from_elem(0, self.extents.len()));
            let (first, strides) = (self.indices(m, operand, &point)?, shape::row_major(sizes));
            let (mut least, mut most) = (first.clone(), first.clone());
            let mut walk = Walk { start: shape::dot(&first, &strides), steps: Dims::new() };
            for (dim, &extent) in self.extents.iter().enumerate() {
                point[dim] = 1;
                let next = self.indices(m, operand, &point)?;
                point[dim] = 0;
                for index in 0..next.len() {
                    let reach = next[index].saturating_sub(first[index]).saturating_mul(extent - 1);
                    least[index] = least[index].saturating_add(reach.min(0));
                    most[index] = most[index].saturating_add(reach.max(0));
                }
                walk.steps.push(if extent > 1 { shape::dot(&next, &strides).wrapping_sub(walk.start) } else { 0 });
            }
            if !shape::contains(sizes, &least) || !shape::contains(sizes, &most) {
                return Ok(None);
            }
            walks.push(walk);
        }
        Ok(Some(walks))
    }

    fn is_isolated(&self, m: &Machine, operands: &[Datum]) -> bool {
        let buffer =
            |position: usize| if let Datum::Buffer(it) = &operands[position] { Some((position, it)) } else { None };
        let (ir, mut all) = (m.ir, (0..operands.len()).filter_map(buffer));
        if all.clone().next().is_none() {
            return true;
        }
        let is_on_numbers = |op: Op| {
            op.regions(ir).is_empty() && op.attr(ir, "callee").is_none() && !op.operand_types(ir).any(Type::is_memref)
        };
        let stays_apart = |output: usize, written: &Buffer| {
            let in_step = |other: usize| self.maps[other] == self.maps[output] && self.maps[other].is_permutation();
            let is_harmless = |(other, buffer): (usize, &std::rc::Rc<Buffer>)| {
                other == output
                    || !buffer.may_overlap(written)
                    || (other < self.inputs && **buffer == *written && in_step(other))
            };
            (0..operands.len()).filter_map(buffer).all(is_harmless)
        };
        self.body.ops(ir).all(is_on_numbers)
            && all.all(|(position, buffer)| {
                // Touching more of a buffer than the loops do could look like a race.
                let is_exact = !m.is_parallel()
                    || self.maps[position].is_projected_permutation() && is_all_dims(self.maps[position]);
                is_exact && (position < self.inputs || stays_apart(position, buffer))
            })
    }

    fn run_on_arrays(&mut self, m: &mut Machine<'p>, operands: &mut [Datum], walks: &[Walk]) -> Result {
        let mut tensors = Vec::new();
        for (position, operand) in operands.iter_mut().enumerate() {
            let is_needed = position >= self.inputs || self.used.contains(&position);
            tensors.push(match std::mem::replace(operand, Datum::from(0)) {
                Datum::Tensor(tensor) if self.sizes[position].is_some() => tensor,
                Datum::Buffer(buffer) if self.sizes[position].is_some() => {
                    *operand = Datum::Buffer(buffer.clone());
                    if is_needed { m.read(&buffer)? } else { Tensor::new(&[0], Vec::new()) }
                }
                single => Tensor::new(&[], vec![m.to_element(single)]),
            });
        }
        let (inputs, outputs) = tensors.split_at_mut(self.inputs);
        let mut outputs: Vec<&mut [Scalar]> = outputs.iter_mut().map(Tensor::elements_mut).collect();
        let inputs: Vec<&[Scalar]> = inputs.iter().map(Tensor::elements).collect();
        let (&length, outer) = self.extents.split_last().unwrap_or((&1, &[]));
        let mut cursors: Vec<(i64, i64)> =
            walks.iter().map(|walk| (0, walk.steps.last().copied().unwrap_or(0))).collect();
        for row in shape::points(outer) {
            cursors
                .iter_mut()
                .zip(walks)
                .for_each(|(cursor, walk)| cursor.0 = walk.start + shape::dot(&row, &walk.steps));
            for index in 0..length {
                let registers = self.kernel.inputs();
                for &operand in &self.used {
                    let elements = inputs.get(operand).copied().unwrap_or_else(|| outputs[operand - inputs.len()]);
                    registers[operand] = elements[cursors[operand].0 as usize];
                }
                for &(input, dim) in &self.counters {
                    registers[input] = Scalar::Int(row.get(dim).copied().unwrap_or(index));
                }
                self.kernel.run(m)?;
                for (position, (elements, cursor)) in outputs.iter_mut().zip(&cursors[inputs.len()..]).enumerate() {
                    elements[cursor.0 as usize] = self.kernel.output(position);
                }
                cursors.iter_mut().for_each(|cursor| cursor.0 += cursor.1);
            }
        }
        for (operand, tensor) in operands.iter_mut().zip(tensors).skip(self.inputs) {
            match operand {
                Datum::Buffer(buffer) => m.write(buffer, &tensor)?,
                _ => *operand = tensor.into(),
            }
        }
        Ok(())
    }
}

fn is_all_dims(map: AffineMap) -> bool {
    map.results().iter().all(|expr| expr.as_dim().is_some())
}

fn is_linear(expr: AffineExpr) -> bool {
    expr.walk().all(|part| match *part.kind() {
        AffineKind::Binary(AffineOp::Mul, lhs, rhs) => lhs.as_constant().or(rhs.as_constant()).is_some(),
        AffineKind::Binary(op, ..) => op == AffineOp::Add,
        _ => true,
    })
}
