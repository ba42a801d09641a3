//! The term of a value, from the ops that compute it.

use hashbrown::HashSet;
use smallvec::{SmallVec, smallvec};
use tenbuf_dialect_arith as arith;
use tenbuf_dialect_bufferization::CloneOp;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Branch, Function, IndexFormula, RegionFlow};
use tenbuf_ir::{AffineExpr, AffineKind, AffineOp, Budget, DYNAMIC, Ir, Mixed, Op, OpView, Type, Value, with_stack};

use super::ranges::Limits;
use super::{Leaf, Scalars, Sizes, Term, settle_in_order};

/// How many block arguments and results are followed back to find the sizes of one of them.
const PASSED_VALUES: Budget = Budget::new("values that a buffer is passed through", 1024);

/// The ops whose one operand field of this name has the dynamic sizes of their result.
const SIZE_FIELDS: [(&str, &str); 6] = [
    (memref::Alloc::NAME, "dynamic_sizes"),
    (memref::Alloca::NAME, "dynamic_sizes"),
    (memref::View::NAME, "sizes"),
    (memref::SubView::NAME, "sizes"),
    (memref::ReinterpretCast::NAME, "sizes"),
    (memref::ExpandShape::NAME, "output_shape"),
];

const DIVISIONS: [&str; 7] = [
    arith::DivSI::NAME,
    arith::DivUI::NAME,
    arith::CeilDivSI::NAME,
    arith::CeilDivUI::NAME,
    arith::FloorDivSI::NAME,
    arith::RemSI::NAME,
    arith::RemUI::NAME,
];

/// A term, or the leaf whose term is needed first.
type Derived<T = Term> = Result<T, Leaf>;

/// The operand of its op that is the size of `buffer` in `dimension`, which is dynamic.
fn size_operand(ir: &Ir, buffer: Value, dimension: usize) -> Option<Value> {
    let (op, ty) = (buffer.defining_op(ir)?, buffer.ty(ir));
    let &(_, field) = SIZE_FIELDS.iter().find(|&&(name, _)| name == op.name(ir))?;
    let sizes = Some(op.field(ir, field).values(ir)).filter(|sizes| sizes.len() == ty.dynamic_dims())?;
    Some(sizes[ty.dims()[..dimension].iter().filter(|&&size| size == DYNAMIC).count()])
}

/// The buffer whose size in `dimension` is asked for to make `buffer`.
fn sized_like(ir: &Ir, buffer: Value, dimension: usize) -> Option<Value> {
    let query = size_operand(ir, buffer, dimension)?.defined_by::<memref::Dim>(ir)?.0;
    (query.operand(ir, 1).constant_int(ir) == Some(dimension as i64)).then(|| query.operand(ir, 0))
}

impl Sizes {
    /// The term of `leaf`, whose buffer, if any, has a rank.
    pub fn term(&mut self, ir: &Ir, leaf: Leaf) -> Term {
        let mut provisional = HashSet::new();
        settle_in_order(leaf, |leaf, is_cyclic| {
            // What was taken as unknown round a cycle is derived again, to find its limits.
            if self.known.contains_key(&leaf) && !provisional.contains(&leaf) {
                return None;
            }
            let derived = if is_cyclic { Ok(self.unknown(ir, leaf)) } else { self.derive(ir, leaf) };
            if is_cyclic {
                provisional.insert(leaf);
            }
            derived.map(|term| self.known.insert(leaf, term)).err()
        });
        self.known[&leaf]
    }

    /// The term of an index.
    pub fn of_mixed(&mut self, ir: &Ir, index: Mixed) -> Term {
        match index {
            Mixed::Static(number) => self.terms.number(number),
            Mixed::Dynamic(value) => self.term(ir, Leaf::Scalar(value)),
        }
    }

    /// The terms of the sizes that the type `shape` leaves open, as `buffer` has them.
    pub fn dynamic_sizes(&mut self, ir: &Ir, buffer: Value, shape: &[i64]) -> Vec<Term> {
        let open = (0..shape.len()).filter(|&dimension| shape[dimension] == DYNAMIC);
        open.map(|dimension| self.term(ir, Leaf::Size(buffer, dimension))).collect()
    }

    fn needed(&self, leaf: Leaf) -> Derived {
        self.known.get(&leaf).copied().ok_or(leaf)
    }

    fn needed_index(&mut self, index: Mixed) -> Derived {
        let term = match index {
            Mixed::Static(number) => self.terms.number(number),
            Mixed::Dynamic(value) => self.needed(Leaf::Scalar(value))?,
        };
        Ok(self.terms.as_index(term))
    }

    /// `leaf` as itself.
    fn unknown(&mut self, ir: &Ir, leaf: Leaf) -> Term {
        let value = leaf.value();
        let is_parameter =
            |function: &Function| value.is_argument(ir) && value.block(ir) == function.body(ir).entry(ir);
        let is_given =
            Function::of(ir, value.owner(ir)).filter(is_parameter).is_some_and(|function| match self.scalars {
                _ if matches!(leaf, Leaf::Size(..)) => true,
                Scalars::All => true,
                Scalars::OfPrivateFunctions => !function.is_public(ir),
            });
        let ty = if let Leaf::Scalar(value) = leaf { value.ty(ir) } else { Type::index() };
        self.terms.leaf(leaf, ty, is_given)
    }

    fn derive(&mut self, ir: &Ir, leaf: Leaf) -> Derived {
        let derived = match leaf {
            Leaf::Scalar(value) if value.is_argument(ir) => self.counter(ir, value)?,
            Leaf::Scalar(value) => self.computed(ir, value, value.owner(ir))?,
            Leaf::Size(buffer, dimension) => self.size(ir, buffer, dimension)?,
        };
        Ok(derived.unwrap_or_else(|| self.unknown(ir, leaf)))
    }

    /// Notes the limits of `value` if it counts the trips of a loop.
    fn counter(&mut self, ir: &Ir, value: Value) -> Derived<Option<Term>> {
        let op = value.owner(ir);
        let counters = op.model::<dyn RegionFlow>(ir).and_then(|flow| flow.counters(ir, op)).unwrap_or_default();
        let Some(counter) = counters.into_iter().find(|counter| counter.value == value) else { return Ok(None) };
        let (first, end) = (self.needed_index(counter.first)?, self.needed_index(counter.end)?);
        let one = self.terms.number(1);
        let last = self.terms.subtract(end, one);
        let term = self.unknown(ir, Leaf::Scalar(value));
        self.limits.insert(term, Limits { lows: vec![first], highs: vec![last] });
        Ok(Some(term))
    }

    fn computed(&mut self, ir: &Ir, value: Value, op: Op) -> Derived<Option<Term>> {
        if let Some(number) = value.constant_int(ir).filter(|_| !value.ty(ir).is_shaped()) {
            return Ok(Some(self.terms.typed_number(number, value.ty(ir))));
        }
        if op.is::<memref::Dim>(ir) {
            let buffer = op.operand(ir, 0);
            let dimension = op.operand(ir, 1).constant_int(ir).and_then(|number| usize::try_from(number).ok());
            let dimension = dimension.filter(|&dimension| buffer.ty(ir).rank() > Some(dimension));
            return dimension.map(|dimension| self.needed(Leaf::Size(buffer, dimension))).transpose();
        }
        let is_scalar = |ty: Type| !ty.is_shaped() && (ty.is_index() || ty.bit_width().is_some());
        let is_on_scalars = op.results(ir).len() == 1 && op.operand_types(ir).chain([value.ty(ir)]).all(is_scalar);
        let formula = op.model::<dyn IndexFormula>(ir);
        let is_division = DIVISIONS.contains(&op.name(ir));
        // Only these may run where the program would not have run them.
        let is_total = op.has(ir, Trait::Constant) || (op.has(ir, Trait::Total) && !op.operands(ir).is_empty());
        if !is_on_scalars || !op.regions(ir).is_empty() || !(is_total || is_division || formula.is_some()) {
            return Ok(None);
        }
        let operands = op.operands(ir).iter().map(|&operand| self.needed(Leaf::Scalar(operand)));
        let mut operands: SmallVec<[Term; 3]> = operands.collect::<Derived<_>>()?;
        if let Some(formula) = formula {
            let map = formula.map(ir, op);
            let (dims, symbols) = operands.split_at(map.dims());
            let results: Vec<Term> = map.results().iter().map(|&result| self.affine(result, dims, symbols)).collect();
            let pick = if formula.takes_greatest(ir, op) { super::Terms::max } else { super::Terms::min };
            return Ok(results.into_iter().reduce(|left, right| pick(&mut self.terms, left, right)));
        }
        if is_division {
            operands[1] = self.terms.safe_divisor(operands[1]);
        }
        Ok(Some(self.terms.apply(op.kind(ir), op.attrs(ir), value.ty(ir), &operands)))
    }

    fn affine(&mut self, expression: AffineExpr, dims: &[Term], symbols: &[Term]) -> Term {
        let (operator, left, right) = match *expression.kind() {
            AffineKind::Dim(position) => return dims[position],
            AffineKind::Symbol(position) => return symbols[position],
            AffineKind::Constant(number) => return self.terms.number(number),
            AffineKind::Binary(operator, left, right) => (operator, left, right),
        };
        let [left, right] = with_stack(|| [left, right].map(|part| self.affine(part, dims, symbols)));
        let terms = &mut self.terms;
        match operator {
            AffineOp::Add => terms.add(left, right),
            AffineOp::Mul => terms.multiply(left, right),
            AffineOp::CeilDiv => terms.divide_up(left, right),
            AffineOp::FloorDiv => {
                let divisor = terms.safe_divisor(right);
                terms.binary::<arith::FloorDivSI>(left, divisor)
            }
            AffineOp::Mod => {
                let divisor = terms.safe_divisor(right);
                let signed = terms.binary::<arith::RemSI>(left, divisor);
                let positive = terms.add(signed, divisor);
                terms.binary::<arith::RemSI>(positive, divisor)
            }
        }
    }

    fn size(&mut self, ir: &Ir, buffer: Value, dimension: usize) -> Derived<Option<Term>> {
        let shape = buffer.ty(ir).dims();
        if shape[dimension] != DYNAMIC {
            return Ok(Some(self.terms.number(shape[dimension])));
        }
        if self.sources_of(ir, buffer, dimension).is_some() {
            return self.passed_size(ir, buffer, dimension);
        }
        let Some(op) = buffer.defining_op(ir) else { return Ok(None) };
        if let Some(collapse) = op.cast::<memref::CollapseShape>(ir) {
            let mut product = self.terms.number(1);
            for &part in &collapse.reassociation(ir)[dimension] {
                let size = self.needed(Leaf::Size(op.operand(ir, 0), part))?;
                product = self.terms.multiply(product, size);
            }
            return Ok(Some(product));
        }
        size_operand(ir, buffer, dimension).map(|size| self.needed(Leaf::Scalar(size))).transpose()
    }

    /// The buffers whose size in `dimension` `buffer` takes over, if it only ever has that of one of them.
    fn sources_of(&mut self, ir: &Ir, buffer: Value, dimension: usize) -> Option<SmallVec<[Value; 2]>> {
        let op = buffer.owner(ir);
        let sources = if op.is::<memref::Cast>(ir) || op.is::<CloneOp>(ir) {
            op.operands(ir).into()
        } else if let Some(model) = sized_like(ir, buffer, dimension) {
            smallvec![model]
        } else if op.is::<arith::Select>(ir) {
            op.operands(ir)[1..].into()
        } else {
            self.index_sources(ir, op);
            self.sources.get(&buffer)?.clone()
        };
        sources.iter().all(|source| source.ty(ir).rank() == buffer.ty(ir).rank()).then_some(sources)
    }

    fn index_sources(&mut self, ir: &Ir, op: Op) {
        if op.regions(ir).is_empty() || std::mem::replace(&mut self.has_sources[op], true) {
            return;
        }
        let edges = op.model::<dyn RegionFlow>(ir).map(|flow| flow.edges(ir, op)).unwrap_or_default();
        let mut passed: Vec<_> = edges.into_iter().flat_map(|edge| edge.operands.zip(edge.inputs)).collect();
        let branches: Vec<Op> = op.children(ir).filter(|inner| !inner.successors(ir).is_empty()).collect();
        // A branch that does not say what it passes may pass anything.
        if branches.iter().all(|branch| branch.model::<dyn Branch>(ir).is_some()) {
            for branch in branches {
                let lists = branch.model::<dyn Branch>(ir).into_iter().flat_map(|it| it.successor_operands(ir, branch));
                for (operands, block) in lists.zip(branch.successors(ir)) {
                    passed.extend(operands.zip(block.arguments(ir).iter().copied()));
                }
            }
        }
        for (slot, input) in passed {
            self.sources.entry(input).or_default().push(slot.get(ir));
        }
    }

    /// The size of a buffer that is one of several. If they differ, it is unknown, and at most the greatest of theirs.
    fn passed_size(&mut self, ir: &Ir, buffer: Value, dimension: usize) -> Derived<Option<Term>> {
        let mut members = HashSet::<Value>::from([buffer]);
        let mut pending = vec![buffer];
        let mut sizes = Vec::new();
        while let Some(member) = pending.pop() {
            for source in self.sources_of(ir, member, dimension).unwrap_or_default() {
                let is_settled = source.ty(ir).dims()[dimension] != DYNAMIC
                    || self.known.get(&Leaf::Size(source, dimension)).is_some_and(|&term| self.terms.is_exact(term));
                if is_settled || self.sources_of(ir, source, dimension).is_none() {
                    sizes.push(self.needed(Leaf::Size(source, dimension))?);
                } else if members.insert(source) {
                    pending.push(source);
                }
            }
            if members.len() > PASSED_VALUES.limit() {
                return Ok(None);
            }
        }
        sizes.sort_unstable();
        sizes.dedup();
        // Terms that were derived meanwhile, round a loop, have this size as an unknown leaf.
        let leaf = self.unknown(ir, Leaf::Size(buffer, dimension));
        let only = if let [only] = sizes[..] { Some(only).filter(|&only| self.terms.is_exact(only)) } else { None };
        let zero = self.terms.number(0);
        self.limits.insert(leaf, Limits { lows: vec![zero], highs: sizes });
        Ok(only)
    }
}
