//! Sizes that are not static, as terms in the sizes of a function's arguments.

use hashbrown::HashMap;
use tenbuf_ir::interfaces::{AddedArgument, Function};
use tenbuf_ir::{Attr, DYNAMIC, DataLayout, Ir, Op, Symbols, Value};

use super::{Amount, Buffer, Dimension, Footprint, Size};
use crate::names::name;
use crate::sizes::{Leaf, Scalars, Sizes, Term};

/// A callee's peak or result is unknown to its callers if it takes more terms than this, since each call copies them.
const MAX_TERMS: usize = 2048;
/// Likewise if it is the greatest of more sums than this.
const MAX_HOLDS: usize = 32;

/// The dynamic sizes of `buffer`.
fn open_sizes(ir: &Ir, buffer: Value) -> impl Iterator<Item = Leaf> + use<> {
    let shape = buffer.ty(ir).shape().filter(|_| buffer.ty(ir).is_memref()).unwrap_or_default();
    (0..shape.len())
        .filter(|&dimension| shape[dimension] == DYNAMIC)
        .map(move |dimension| Leaf::Size(buffer, dimension))
}

pub(super) struct Dynamic {
    sizes: Sizes,
    symbols: Symbols,
}

impl Dynamic {
    pub fn new(ir: &Ir) -> Self {
        Dynamic { sizes: Sizes::new(Scalars::OfPrivateFunctions), symbols: Symbols::new(ir) }
    }

    /// A bound for `leaf` in what its function is given.
    fn bound(&mut self, ir: &Ir, leaf: Leaf) -> Option<Term> {
        let term = self.sizes.term(ir, leaf);
        self.sizes.upper_bound(term)
    }

    fn settled(&self, term: Option<Term>) -> Size {
        let number = term.and_then(|term| self.sizes.terms.as_number(term)).and_then(|it| u64::try_from(it).ok());
        if number.is_some() { Size::of(number) } else { Size { amount: Amount::UNKNOWN, term } }
    }

    /// The value of the index `value`.
    pub fn index(&mut self, ir: &Ir, value: Value) -> Size {
        let bound = self.bound(ir, Leaf::Scalar(value));
        self.settled(bound)
    }

    /// The size of `buffer`, whose `bytes` these are if they are static.
    pub fn size(&mut self, ir: &Ir, buffer: Value, bytes: Option<u64>) -> Size {
        if bytes.is_some() {
            return Size::of(bytes);
        }
        let term = self.bytes(ir, buffer);
        // A bound is no figure for a buffer that may be smaller, until sizes are asked for.
        Size { amount: Amount::UNKNOWN, term }
    }

    fn bytes(&mut self, ir: &Ir, buffer: Value) -> Option<Term> {
        let ty = buffer.ty(ir);
        let element = DataLayout::at(ir, buffer.owner(ir)).element_bytes(ty.element())?;
        let mut fixed = ty.shape()?.iter().filter(|&&size| size != DYNAMIC);
        let fixed = fixed.try_fold(i64::try_from(element).ok()?, |bytes, &size| bytes.checked_mul(size))?;
        let mut product = self.sizes.terms.number(fixed);
        for leaf in open_sizes(ir, buffer) {
            let size = self.bound(ir, leaf)?;
            product = self.sizes.terms.multiply(product, size);
        }
        Some(product)
    }

    /// Gives the outputs and workspaces of `function` the sizes that its queries ask for. Returns the workspaces.
    pub fn define_added_arguments(&mut self, ir: &Ir, function: Function) -> Vec<(Value, Size)> {
        let arguments = function.body(ir).arguments(ir);
        let added = |position: usize| function.added_argument(ir, position);
        let own = (0..arguments.len()).filter(|&position| added(position).is_none());
        let given: Vec<Leaf> = own.flat_map(|position| open_sizes(ir, arguments[position])).collect();
        let mut workspaces = Vec::new();
        for (position, &argument) in arguments.iter().enumerate() {
            let query = match added(position) {
                Some(AddedArgument::Workspace { size, .. }) => size,
                Some(AddedArgument::Output { shape: Some(shape) }) => shape,
                _ => continue,
            };
            let answers = self.answers(ir, function, query, &given).unwrap_or_default();
            open_sizes(ir, argument).zip(&answers).for_each(|(leaf, &term)| self.sizes.define(leaf, term));
            if matches!(added(position), Some(AddedArgument::Workspace { .. })) {
                workspaces.push((argument, self.settled(answers.first().copied())));
            }
        }
        workspaces
    }

    /// What the function called `query` returns for the `given` sizes.
    fn answers(&mut self, ir: &Ir, function: Function, query: Attr, given: &[Leaf]) -> Option<Vec<Term>> {
        let query = function.sibling(ir, &self.symbols, query).filter(|query| !query.is_external(ir))?;
        let parameters = query.body(ir).arguments(ir).iter().map(|&parameter| Leaf::Scalar(parameter));
        let replacements: HashMap<Leaf, Term> =
            parameters.zip(given.iter().map(|&it| self.sizes.term(ir, it))).collect();
        let mut answers = Vec::new();
        for &returned in query.returns(ir).next()?.operands(ir) {
            let term = self.sizes.term(ir, Leaf::Scalar(returned));
            self.sizes.terms.leaves(term).iter().all(|leaf| replacements.contains_key(leaf)).then_some(())?;
            answers.push(self.sizes.terms.substitute(term, &replacements));
        }
        Some(answers)
    }

    /// The dynamic sizes of each result of `function`, where its one exit gives them.
    pub fn result_sizes(&mut self, ir: &Ir, function: Function) -> Vec<Vec<Option<Term>>> {
        let [exit] = function.returns(ir).collect::<Vec<_>>()[..] else { return Vec::new() };
        let mut of_result = |&result: &Value| {
            let terms: Vec<Term> = open_sizes(ir, result).map(|leaf| self.sizes.term(ir, leaf)).collect();
            terms.into_iter().map(|term| self.for_callers(term)).collect()
        };
        exit.operands(ir).iter().map(&mut of_result).collect()
    }

    fn for_callers(&self, term: Term) -> Option<Term> {
        (self.sizes.terms.is_exact(term) && self.sizes.terms.count(term) <= MAX_TERMS).then_some(term)
    }

    /// Gives the results of `call` the `sizes` that its callee has for them.
    pub fn define_results(&mut self, ir: &Ir, call: Op, sizes: &[Vec<Option<Term>>]) {
        for (&result, terms) in call.results(ir).iter().zip(sizes) {
            for (leaf, term) in open_sizes(ir, result).zip(terms) {
                if let Some(term) = term.and_then(|term| self.at_call(ir, call, term)) {
                    self.sizes.define(leaf, term);
                }
            }
        }
    }

    /// A bound for a `term` of a callee, with the operands of `call`.
    pub fn at_call(&mut self, ir: &Ir, call: Op, term: Term) -> Option<Term> {
        let mut given = HashMap::new();
        for leaf in self.sizes.terms.leaves(term) {
            let operand = *call.operands(ir).get(leaf.value().position(ir))?;
            given.insert(leaf, self.sizes.term(ir, leaf.of(operand)));
        }
        let substituted = self.sizes.terms.substitute(term, &given);
        self.sizes.upper_bound(substituted)
    }

    /// The most that `buffers` hold at once, as a term for callers.
    pub fn peak(&mut self, buffers: &[&Buffer]) -> Option<Term> {
        let terms = &mut self.sizes.terms;
        let mut holds = Vec::new();
        for (buffer, held) in buffers.iter().flat_map(|buffer| buffer.held.iter().map(move |held| (buffer, held))) {
            let exact = buffer.size.amount.exact().and_then(|bytes| i64::try_from(bytes).ok());
            let bytes = buffer.size.term.or_else(|| Some(terms.number(exact?))).filter(|_| holds.len() < MAX_HOLDS)?;
            let count = terms.number(i64::try_from(held.count?).ok()?);
            holds.push((held.span, terms.multiply(bytes, count)));
        }
        let zero = terms.number(0);
        let mut peak = zero;
        for &(start, _) in &holds {
            let held = holds.iter().filter(|(span, _)| span.first <= start.first && start.first <= span.last);
            let sum = held.fold(zero, |sum, &(_, bytes)| terms.add(sum, bytes));
            peak = terms.max(peak, sum);
        }
        self.for_callers(peak)
    }

    /// Gives `report` the formulas of all its terms, and the dimensions that those depend on.
    pub fn export(&self, ir: &Ir, report: &mut Footprint) {
        let Footprint { buffers, copies, formulas, dimensions, .. } = report;
        let sizes = buffers.iter().flat_map(|buffer| [Some(buffer.size), buffer.slot.map(|(_, offset)| offset)]);
        let terms = sizes.filter_map(|size| size?.term).chain(copies.iter().filter_map(|copy| copy.term));
        let mut input = |leaf: Leaf| {
            let Leaf::Size(argument, dimension) = leaf else { return None };
            let ordinal = open_sizes(ir, argument).position(|other| other == leaf)?;
            dimensions.push(Dimension { name: format!("{}[{dimension}]", name(ir, argument)), ordinal });
            Some(dimensions.len() - 1)
        };
        for term in terms {
            formulas.add(&self.sizes.terms, term, &mut input);
        }
    }
}
