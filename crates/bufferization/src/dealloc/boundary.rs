//! How ownership crosses the borders of functions, regions and blocks.
//!
//! A function never owns its arguments, and its caller owns every buffer that it returns. With dynamic ownership a
//! private function returns an `i1` for each buffer instead. A region owns nothing from outside it. Flags follow all
//! other results, arguments and operands, in the order of their buffers.

use hashbrown::HashSet;
use tenbuf_dialect_scf as scf;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::interfaces::{Branch, Deallocation, Edge, Function, RegionFlow};
use tenbuf_ir::{
    Block, Builder, CallGraph, Diagnostic, Dict, InsertPoint, Ir, Op, Region, Result, Symbols, Type, Value,
};

use super::clone::owned_copy;
use super::flag::{Flag, buffers};
use super::shifts::shifts_address;

/// The functions that return ownership flags, and the calls to them.
#[derive(Default)]
pub(super) struct Flagged(HashSet<Op>);

impl Flagged {
    /// Every private function with a body whose uses are all calls.
    pub fn private_functions(ir: &Ir, functions: &[Function]) -> Self {
        let mut flagged = HashSet::new();
        // A caller finds the owner of a borrowed result by its address, which a shifted view does not have.
        if functions.iter().flat_map(|function| function.0.walk(ir)).any(|op| shifts_address(ir, op)) {
            return Flagged(flagged);
        }
        let calls = CallGraph::new(ir, &Symbols::new(ir));
        for &function in functions {
            let is_private = function.0.attr(ir, "sym_visibility").and_then(|it| it.as_str()) == Some("private");
            if is_private && !calls.is_address_taken(function) {
                flagged.insert(function.0);
                flagged.extend(calls.calls_to(function.0));
            }
        }
        Flagged(flagged)
    }

    pub fn contains(&self, op: Op) -> bool {
        self.0.contains(&op)
    }
}

/// Adds a flag for each buffer to the results in the signature of `function`.
pub(super) fn flag_signature(ir: &mut Ir, function: Function) {
    let (inputs, old) = (function.inputs(ir), function.outputs(ir));
    let flags = old.iter().filter(|ty| ty.is_buffer_like()).map(|_| Type::i1());
    let outputs: Vec<Type> = old.iter().copied().chain(flags).collect();
    let attrs: Vec<Dict> = (0..outputs.len()).map(|index| function.result_attrs(ir, index)).collect();
    function.set_signature(ir, inputs, &outputs);
    function.set_result_attrs(ir, &attrs);
}

/// Appends a result to `op` for each of `count` flags, unless it has flags of its own.
pub(super) fn add_result_flags(ir: &mut Ir, op: Op, count: usize) -> Vec<Flag> {
    if count > 0
        && let Some(own) = op.model::<dyn Deallocation>(ir).and_then(|model| model.ownership(ir, op))
    {
        return own.into_iter().map(Flag::Dynamic).collect();
    }
    let first = op.results(ir).len();
    if count > 0 {
        ir.add_results(op, &vec![Type::i1(); count]);
    }
    op.results(ir)[first..].iter().map(|&flag| Flag::Dynamic(flag)).collect()
}

/// Appends to `block` the flag of its argument `buffer`.
pub(super) fn add_argument_flag(ir: &mut Ir, block: Block, buffer: Value) -> Flag {
    let loc = buffer.loc(ir);
    Flag::Dynamic(ir.add_argument(block, Type::i1(), loc))
}

fn values_before(ir: &mut Ir, op: Op, flags: &[Flag]) -> Vec<Value> {
    let b = &mut Builder::before(ir, op);
    flags.iter().map(|flag| flag.value(b)).collect()
}

/// Appends `flags` to the operands of a terminator.
pub(super) fn append_flags(ir: &mut Ir, terminator: Op, flags: &[Flag]) {
    let flags = values_before(ir, terminator, flags);
    append_operands(ir, terminator, &flags);
}

pub(super) fn append_operands(ir: &mut Ir, terminator: Op, values: &[Value]) {
    if !values.is_empty() {
        let operands = [terminator.operands(ir), values].concat();
        ir.set_operands(terminator, &operands);
    }
}

/// What a branch passes to each successor.
pub(super) fn passed_values(ir: &Ir, branch: Op) -> Vec<Vec<Value>> {
    let operands = branch.model::<dyn Branch>(ir).map(|model| model.successor_operands(ir, branch));
    operands.unwrap_or_default().iter().map(|operands| operands.values(ir).to_vec()).collect()
}

/// Makes a branch pass `passed` to its successors.
pub(super) fn set_passed_values(ir: &mut Ir, branch: Op, passed: &[Vec<Value>]) {
    if let Some(model) = branch.model::<dyn Branch>(ir) {
        model.set_successor_operands(ir, branch, passed);
    }
}

/// Makes the branches that never run pass `false` for the flags that their successors have gained.
pub(super) fn pad_branches(ir: &mut Ir, region: Region) {
    let ends = region.blocks(ir).filter(|block| !block.successors(ir).is_empty()).map(|block| block.terminator(ir));
    for branch in ends.collect::<Vec<_>>() {
        let (mut passed, mut padded) = (passed_values(ir, branch), false);
        for (index, values) in passed.iter_mut().enumerate() {
            let missing = branch.successors(ir)[index].arguments(ir).len().saturating_sub(values.len());
            values.extend(values_before(ir, branch, &vec![Flag::False; missing]));
            padded |= missing > 0;
        }
        if padded {
            set_passed_values(ir, branch, &passed);
        }
    }
}

/// A terminator that leaves a region.
#[derive(Clone)]
pub(super) struct Exit {
    pub terminator: Op,
    /// The buffers that it hands on.
    pub buffers: Vec<Value>,
}

/// The buffers that an op with regions passes around.
#[derive(Default)]
pub(super) struct Passage {
    /// The buffers that the op itself passes in.
    pub entering: Vec<Value>,
    /// The arguments of the regions that receive buffers.
    pub arguments: Vec<Value>,
    /// Each terminator that hands on a buffer, once.
    pub exits: Vec<Exit>,
}

impl Passage {
    /// The passage through `op`; empty if it does not describe its control flow.
    pub fn of(ir: &Ir, op: Op) -> Self {
        let mut passage = Passage::default();
        // Several edges may enter one region, or start at one terminator. They pass the same values.
        let mut seen_regions = HashSet::new();
        let mut seen_terminators = HashSet::new();
        let edges = op.model::<dyn RegionFlow>(ir).map(|flow| flow.edges(ir, op)).unwrap_or_default();
        for Edge { from, operands, to, inputs, .. } in edges {
            let passed = buffers(ir, operands.values(ir));
            if passed.is_empty() {
                continue;
            }
            if to.is_some_and(|region| seen_regions.insert(region)) {
                passage.arguments.extend(buffers(ir, &inputs));
            }
            if from == op {
                passage.entering = passed;
            } else if seen_terminators.insert(from) {
                passage.exits.push(Exit { terminator: from, buffers: passed });
            }
        }
        passage
    }

    /// The passage out of a function.
    pub fn returning(ir: &Ir, function: Function) -> Self {
        let exit = |terminator: Op| Exit { terminator, buffers: buffers(ir, terminator.operands(ir)) };
        Passage { exits: function.returns(ir).map(exit).collect(), ..Self::default() }
    }

    /// Gives each of the arguments a flag, which starts false.
    pub fn flag_arguments(&self, ir: &mut Ir, op: Op) -> Vec<(Value, Flag)> {
        if let Some(flow) = op.model::<dyn RegionFlow>(ir).filter(|_| !self.entering.is_empty()) {
            let borrowed = values_before(ir, op, &vec![Flag::False; self.entering.len()]);
            flow.append_operands(ir, op, &borrowed);
        }
        let flagged = |&argument: &Value| Some((argument, add_argument_flag(ir, argument.block(ir)?, argument)));
        self.arguments.iter().filter_map(flagged).collect()
    }
}

/// A builder for the last place in `block` where ops may go.
pub(super) fn before_end(ir: &mut Ir, block: Block) -> Builder<'_> {
    let is_end = |op: &Op| op.has(ir, Trait::Terminator) || !op.kind(ir).is_registered();
    let parent = block.parent(ir).unwrap_or(ir.root());
    match block.last(ir).filter(is_end).filter(|_| !parent.has(ir, Trait::NoTerminator)) {
        Some(end) => Builder::before(ir, end),
        None => {
            let loc = parent.loc(ir);
            Builder::new(ir, InsertPoint::End(block), loc)
        }
    }
}

/// The error for a terminator that hands a buffer to an op that does not say where it goes.
pub(super) fn untraceable(ir: &Ir, terminator: Op) -> Diagnostic {
    terminator
        .error(ir, "passes on a buffer that may need freeing, but its parent op does not say where it goes")
        .help("lower the parent op to `scf` or `cf` first, or give it a `RegionFlow` model")
}

/// `buffer` if it is `owned`, and else a copy that is.
pub(super) fn owned_or_copy(b: &mut Builder, buffer: Value, owned: Flag) -> Result<Value> {
    let condition = match owned {
        Flag::True => return Ok(buffer),
        Flag::False => return owned_copy(b, buffer),
        Flag::Dynamic(condition) => condition,
    };
    let ty = buffer.ty(b);
    let mut failure = Ok(());
    let copy = |b: &mut Builder| match owned_copy(b, buffer) {
        Ok(copy) => vec![copy],
        Err(error) => {
            failure = Err(error);
            vec![buffer]
        }
    };
    let choice = scf::if_else(b, condition, &[ty], |_| vec![buffer], copy);
    failure.map(|()| choice.result(b, 0))
}
