//! The conventions with which a public function needs no allocator: its caller gives it all its memory.
//!
//! These passes work on memref code that has yet to be deallocated. Each [records](tenbuf_ir::interfaces::AddedArgument)
//! on the function what it has done to the signature, for the [`header`], the interpreter and the prover.

mod donated;
mod header;
mod queries;
mod workspace;

use tenbuf_buffers::{Calls, Lifetimes};
use tenbuf_dialect_memref as memref;
use tenbuf_ir::bufferize::BufferizeOptions;
use tenbuf_ir::interfaces::{AddedArgument, Function};
use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef, PassOptions};
use tenbuf_ir::{Builder, DYNAMIC, Ir, Op, Result, register_pass};

pub use self::header::c_header;
use self::queries::Queries;
use self::workspace::Workspaces;
use crate::optimize::out_params::{OutParams, finish, returns_buffers};
use crate::optimize::signatures::{Callable, callables};
use crate::sizes::{Leaf, Scalars, Sizes};

/// `--use-caller-memory`.
#[derive(Clone, Copy)]
pub(crate) struct UseCallerMemory {
    pub outputs: bool,
    pub workspace: bool,
    /// The most that a size may be if nothing else bounds it.
    pub max_size: Option<u64>,
    /// Whether a result may be computed in its output through a view of another shape.
    pub through_reshapes: bool,
}

pub(crate) const OUTPUTS: OptionDef =
    OptionDef::choice("outputs", "callee", &["callee", "caller"], "Who allocates the results of public functions");
pub(crate) const WORKSPACE: OptionDef =
    OptionDef::choice("workspace", "callee", &["callee", "caller"], "Who allocates the temporaries");
pub(crate) const MAX_SIZE: OptionDef =
    OptionDef::unsigned("max-size", 0, "With workspace=caller, a bound for each size that depends on data; 0 for none");

impl UseCallerMemory {
    pub const NAME: &str = "use-caller-memory";

    pub fn new(options: &PassOptions) -> Self {
        UseCallerMemory {
            outputs: options.text(OUTPUTS.name) == "caller",
            workspace: options.text(WORKSPACE.name) == "caller",
            max_size: Some(options.unsigned(MAX_SIZE.name)).filter(|&size| size > 0),
            through_reshapes: true,
        }
    }

    /// Whether the buffers that `function` returns become arguments. A callee's are temporaries of its callers.
    fn takes_outputs(&self, ir: &Ir, function: Function) -> bool {
        (self.outputs || !function.is_public(ir)) && function.outputs(ir).iter().any(|ty| ty.is_memref())
    }

    fn add_outputs(&self, ir: &mut Ir, callable: &Callable, state: &mut State) -> Result<()> {
        let State { lifetimes, calls, sizes, queries } = state;
        let function = callable.function;
        let converter = OutParams {
            add_result_attr: false,
            hoist_static: true,
            hoist_dynamic: true,
            through_reshapes: self.through_reshapes,
            modify_public: true,
        };
        lifetimes.trace(ir, function, calls);
        let mut outputs = converter.outputs(ir, function, lifetimes, sizes)?;
        let has_no_rank = function.outputs(ir).iter().position(|ty| ty.is_memref() && ty.rank().is_none());
        if let Some(result) = has_no_rank.or(outputs.iter().find(|it| it.sizes.is_none()).map(|it| it.index)) {
            // Such a function can still allocate for itself.
            if !self.workspace && !function.is_public(ir) {
                return Ok(());
            }
            let exit = function.returns(ir).next().unwrap_or(function.0);
            let error =
                exit.error(ir, format!("returns as result {result} a buffer whose sizes its caller cannot know"));
            return Err(error.help(
                "its sizes must follow from those of the arguments; pad it to such sizes, and return its length too",
            ));
        }
        if function.is_public(ir) {
            outputs.iter_mut().for_each(|output| output.settle_sizes(sizes));
        }
        let (first, numbers) = (function.inputs(ir).len(), original_numbers(ir, function));
        converter.rewrite_body(ir, function, &outputs);
        finish(ir, callable, &outputs, sizes)?;

        let mut added = Vec::new();
        for (output, position) in outputs.iter().zip(first..) {
            let (argument, terms) =
                (function.body(ir).arguments(ir)[position], output.sizes.as_deref().unwrap_or_default());
            let shape = argument.ty(ir).dims();
            for (dimension, &term) in (0..shape.len()).filter(|&it| shape[it] == DYNAMIC).zip(terms) {
                sizes.define(Leaf::Size(argument, dimension), term);
            }
            if function.is_public(ir) {
                let suffix = format!("output_{}_shape", numbers[output.index]);
                let query = (!terms.is_empty()).then(|| queries.define(ir, sizes, function, &suffix, terms));
                added.push((position, AddedArgument::Output { shape: query.transpose()? }));
            }
        }
        function.record_added_arguments(ir, &added);
        Ok(())
    }
}

/// For each present result of `function`, its position among those that it had on tensors.
fn original_numbers(ir: &Ir, function: Function) -> Vec<usize> {
    let places = function.result_places(ir).unwrap_or_default();
    let left = (0..places.len()).filter(|&number| places[number].is_none());
    left.chain(places.len()..).take(function.outputs(ir).len()).collect()
}

struct State {
    lifetimes: Lifetimes,
    /// It stays safe as functions change: it knows nothing of their new arguments.
    calls: Calls,
    sizes: Sizes,
    queries: Queries,
}

impl Pass for UseCallerMemory {
    fn run(&self, ir: &mut Ir, roots: &[Op], _: &mut PassContext) -> Result<()> {
        let mut lifetimes = Lifetimes::default();
        let calls = Calls::new(ir, &mut lifetimes);
        let mut state =
            State { lifetimes, calls, sizes: Sizes::new(Scalars::OfPrivateFunctions), queries: Queries::new(ir) };
        let functions = Function::definitions(ir, roots);
        let callables = callables(ir, roots);
        let can_change: hashbrown::HashSet<Function> = callables.iter().map(|callable| callable.function).collect();
        for function in functions {
            let allocates = self.workspace && function.0.walk(ir).any(|op| op.is::<memref::Alloc>(ir));
            let must_change = function.is_public(ir) || allocates || (self.workspace && returns_buffers(ir, function));
            if must_change && !can_change.contains(&function) {
                return Err(function.0.error(ir, "cannot take its caller's memory, since its address is taken"));
            }
            if function.is_public(ir) && function.result_places(ir).is_none() {
                function.record_results(ir);
            }
        }
        for callable in &callables {
            if self.takes_outputs(ir, callable.function) {
                self.add_outputs(ir, callable, &mut state)?;
            }
        }
        if self.workspace {
            let mut workspaces = Workspaces::new(ir, self.max_size);
            callables.iter().try_for_each(|callable| workspaces.add(ir, callable, &mut state))?;
        }
        if self.workspace && self.outputs {
            expand_strided_copies(ir, roots)?;
        }
        Ok(())
    }
}

/// MLIR lowers a `memref.copy` with gaps to a call of its runtime library, and a `linalg.copy` to loops.
fn expand_strided_copies(ir: &mut Ir, roots: &[Op]) -> Result<()> {
    let mut options = BufferizeOptions::default();
    let Some(copy) = options.set_copy_op("linalg.copy").ok().and(options.copy) else { return Ok(()) };
    let is_strided = |op: &Op| {
        let is_ranked = op.operand_types(ir).all(|ty| ty.rank().is_some());
        op.is::<memref::CopyOp>(ir) && is_ranked && !op.operand_types(ir).all(|ty| ty.has_identity_layout())
    };
    for op in roots.iter().flat_map(|root| root.walk(ir)).filter(is_strided).collect::<Vec<_>>() {
        let (source, target) = (op.operand(ir, 0), op.operand(ir, 1));
        copy(&mut Builder::before(ir, op), source, target)?;
        ir.erase(op);
    }
    Ok(())
}

register_pass!(
    PassDef::new(UseCallerMemory::NAME, "Let callers allocate the results and the temporaries", |options| {
        Ok(Box::new(UseCallerMemory::new(options)))
    })
    .with_options(&[OUTPUTS, WORKSPACE, MAX_SIZE])
    .anchored_on("builtin.module")
);

register_pass!(
    PassDef::new("store-donated-results", "Leave results in the arguments that are marked for them", |_| {
        Ok(Box::new(donated::StoreDonatedResults))
    })
    .anchored_on("builtin.module")
);
