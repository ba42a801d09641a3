//! Moves the ops of a [group](super::group) into a loop over slices.
//!
//! The loop carries each result that other ops use. A trip takes its slice of each input, and inserts its slice of each such
//! result, or hands on what a reduction has come to.

use tenbuf_dialect_arith as arith;
use tenbuf_dialect_scf as scf;
use tenbuf_ir::hashbrown::{HashMap, HashSet};
use tenbuf_ir::interfaces::{Axis, SliceBuilder, Slicing, TensorBuilder};
use tenbuf_ir::{Builder, InsertPoint, Ir, Mixed, Op, Type, Value, Window};

use super::super::edit::redirect;
use super::super::usage::is_empty;
use super::Context;
use super::graph::Graph;
use super::group::{Group, sized_like};

pub(super) struct SliceLoop {
    members: Vec<(Op, Axis)>,
    outputs: Vec<Output>,
    count: i64,
}

/// A result of a member that the loop carries.
struct Output {
    result: Value,
    /// The dimension in which it is cut, and a tensor that has its sizes; none if it is accumulated.
    cut: Option<(usize, Value)>,
    /// The tensor that it starts as, if not as an empty one. The members read no other slices of that than they replace.
    donor: Option<Value>,
}

impl SliceLoop {
    pub fn of(ir: &Ir, cx: &Context, graph: &Graph, group: &Group, count: u64) -> SliceLoop {
        let members: Vec<(Op, Axis)> =
            group.members.iter().map(|it| (graph.nodes[it.place].op, it.axis.clone())).collect();
        let ops: HashSet<Op> = members.iter().map(|&(op, _)| op).collect();
        let mut outputs = Vec::new();
        for (op, axis) in &members {
            for (&result, &cut) in op.results(ir).iter().zip(&axis.results) {
                // A reduction goes on from all its results, used or not.
                if cut.is_none() || result.users(ir).any(|user| !ops.contains(&user)) {
                    let model = || sized_like(ir, cx, result).expect("the group was weighed with this output");
                    outputs.push(Output {
                        result,
                        cut: cut.map(|dimension| (dimension, model())),
                        donor: group.donors.get(&result).copied(),
                    });
                }
            }
        }
        SliceLoop { members, outputs, count: count as i64 }
    }

    pub fn build(&self, ir: &mut Ir, tensors: &dyn TensorBuilder, slices: &dyn SliceBuilder) {
        let last = self.members[self.members.len() - 1].0;
        let b = &mut Builder::before(ir, last);
        let mut initial = Vec::new();
        for Output { result, cut, donor } in &self.outputs {
            b.loc = result.loc(b);
            initial.push(match *cut {
                Some((_, model)) => donor.unwrap_or_else(|| tensors.empty_like(b, model)),
                None => result.tied_destination(b).expect("a reduction has a destination").get(b),
            });
        }
        b.loc = last.loc(b);
        let bounds = [0, self.count, 1].map(|number| arith::index(b, number));
        let for_op = scf::for_loop(b, bounds, &initial, |_, _, carried| carried.to_vec());
        let ops: HashSet<Op> = self.members.iter().map(|&(op, _)| op).collect();
        for (position, output) in self.outputs.iter().enumerate() {
            ir.replace_uses_if(output.result, for_op.result(ir, position), |ir, slot| !ops.contains(&slot.owner(ir)));
        }

        let body = for_op.entry(ir, 0);
        let (end, arguments) = (body.terminator(ir), body.arguments(ir).to_vec());
        let mut trip = Trip {
            tensors,
            slices,
            count: self.count,
            index: arguments[0],
            end,
            parts: HashMap::new(),
            starts: HashMap::new(),
        };
        for (output, &carried) in self.outputs.iter().zip(&arguments[1..]) {
            // No earlier trip has written to this slice.
            if let Some((donor, (dimension, _))) = output.donor.zip(output.cut) {
                let part = trip.part(&mut Builder::before(ir, end), carried, dimension);
                trip.parts.insert((donor, dimension), part);
            }
        }
        for (op, axis) in &self.members {
            trip.add(ir, *op, axis);
        }
        for (position, (output, &carried)) in self.outputs.iter().zip(&arguments[1..]).enumerate() {
            let b = &mut Builder::before(ir, end);
            b.loc = output.result.loc(b);
            let next = match output.cut {
                Some((dimension, _)) => {
                    let window = trip.window(b, initial[position], dimension);
                    slices.insert(b, output.result, carried, &window)
                }
                None => {
                    let destination = output.result.tied_destination(b).expect("a reduction has a destination");
                    b.set_operand(destination, carried);
                    output.result
                }
            };
            ir.set_operand(end.slot(ir, position), next);
        }
    }
}

/// The body of a loop, as it is filled.
struct Trip<'a> {
    tensors: &'a dyn TensorBuilder,
    slices: &'a dyn SliceBuilder,
    count: i64,
    index: Value,
    end: Op,
    /// The slice of each tensor that has one, by the dimension that is cut. A member's result is its own.
    parts: HashMap<(Value, usize), Value>,
    /// Where the slices of each size start. Windows with one offset are seen to be the same.
    starts: HashMap<Mixed, Value>,
}

impl Trip<'_> {
    fn add(&mut self, ir: &mut Ir, op: Op, axis: &Axis) {
        ir.place(op, InsertPoint::Before(self.end));
        for (position, dimension) in axis.operands.iter().enumerate().filter_map(|(at, cut)| Some((at, (*cut)?))) {
            let slot = op.slot(ir, position);
            let whole = slot.get(ir);
            let part = self.part(&mut Builder::before(ir, op), whole, dimension);
            redirect(ir, slot, part);
        }
        for (position, dimension) in axis.results.iter().enumerate().filter_map(|(at, cut)| Some((at, (*cut)?))) {
            let result = op.result(ir, position);
            ir.set_type(result, self.part_type(result.ty(ir), dimension));
            self.parts.insert((result, dimension), result);
        }
        op.model::<dyn Slicing>(ir).expect("it gave the axis").narrow(ir, op, axis, self.index);
    }

    fn part_type(&self, whole: Type, dimension: usize) -> Type {
        let mut shape = whole.dims().to_vec();
        shape[dimension] /= self.count;
        whole.with_shape(&shape)
    }

    fn sizes(&self, b: &mut Builder, whole: Value, dimension: usize) -> Vec<Mixed> {
        let shape = whole.ty(b).dims();
        let mut sizes: Vec<Mixed> = (0..shape.len()).map(|other| self.tensors.size(b, whole, other)).collect();
        sizes[dimension] = Mixed::Static(shape[dimension] / self.count);
        sizes
    }

    fn window(&mut self, b: &mut Builder, whole: Value, dimension: usize) -> Window {
        let sizes = self.sizes(b, whole, dimension);
        let start = self.starts.entry(sizes[dimension]).or_insert_with(|| {
            let size = arith::materialize(b, sizes[dimension]);
            arith::muli(b, self.index, size)
        });
        let mut offsets = vec![Mixed::Static(0); sizes.len()];
        offsets[dimension] = Mixed::Dynamic(*start);
        Window::contiguous(&offsets, &sizes)
    }

    fn part(&mut self, b: &mut Builder, whole: Value, dimension: usize) -> Value {
        if let Some(&part) = self.parts.get(&(whole, dimension)) {
            return part;
        }
        let ty = self.part_type(whole.ty(b), dimension);
        // Each writer has an empty tensor of its own.
        if is_empty(b, whole) {
            let sizes = self.sizes(b, whole, dimension);
            return self.tensors.empty(b, ty, &sizes);
        }
        let window = self.window(b, whole, dimension);
        let part = self.slices.extract(b, whole, &window, ty);
        self.parts.insert((whole, dimension), part);
        part
    }
}
