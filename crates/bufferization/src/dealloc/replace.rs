//! `--replace-memory-ops`: other ops in the place of `memref.alloc`, `memref.dealloc` and `memref.copy`.
//!
//! It runs last, so that deallocation and planning work on ops that they can merge and split, and clones and arenas are
//! covered too. All buffers of the module change together, those that functions return included.

use std::sync::Arc;

use tenbuf_dialect_memref as memref;
use tenbuf_ir::bufferize::BufferizeOptions;
use tenbuf_ir::interfaces::Allocator;
use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef, PassOptions};
use tenbuf_ir::{Builder, Diagnostic, Ir, Op, OpKind, OpState, Result, register_pass};

use super::allocators::reallocate;
use super::{clone, lower};

/// The pass that applies the `allocate`, `deallocate` and `copy` hooks to a module that has been deallocated. The first
/// two count only together.
pub struct ReplaceMemoryOps {
    hooks: BufferizeOptions,
    /// The name of an op with an [`Allocator`] model, which wins over the hooks.
    alloc_op: Option<String>,
}

impl ReplaceMemoryOps {
    pub(crate) const NAME: &str = "replace-memory-ops";

    /// The pass with the hooks of `options`.
    pub fn new(options: &BufferizeOptions) -> Self {
        ReplaceMemoryOps { hooks: options.clone(), alloc_op: None }
    }

    fn replace(&self, ir: &mut Ir, op: Op, alloc_op: Option<OpKind>) -> Result<()> {
        let heap = self.hooks.allocate.as_ref().zip(self.hooks.deallocate.as_ref());
        let operands = op.operands(ir).to_vec();
        let b = &mut Builder::before(ir, op);
        if let Some(alloc) = op.cast::<memref::Alloc>(b) {
            if let Some(kind) = alloc_op {
                return reallocate(b, op, kind);
            }
            let Some((allocate, _)) = heap else { return Ok(()) };
            let (ty, sizes) = (alloc.memref(b).ty(b), alloc.dynamic_sizes(b).to_vec());
            let buffer = allocate(b, ty, &sizes)?;
            b.replace(op, &[buffer]);
        } else if op.is::<memref::Dealloc>(b) {
            match (alloc_op, heap) {
                (Some(kind), _) => kind.models::<dyn Allocator>()[0].free(b, operands[0]),
                (None, Some((_, deallocate))) => deallocate(b, operands[0])?,
                (None, None) => return Ok(()),
            }
            b.erase(op);
        } else if let Some(copy) = self.hooks.copy.as_ref().filter(|_| op.is::<memref::CopyOp>(b)) {
            copy(b, operands[0], operands[1])?;
            b.erase(op);
        }
        Ok(())
    }
}

fn find(ir: &Ir, name: &str) -> Result<OpKind> {
    let unknown =
        || Diagnostic::error(ir.root().loc(ir), format!("there is no op '{name}' to use in place of memref's"));
    ir.kind_named(name).ok_or_else(|| unknown().help("describe it with --op-models, or link its dialect"))
}

impl Pass for ReplaceMemoryOps {
    fn run(&self, ir: &mut Ir, roots: &[Op], _: &mut PassContext) -> Result<()> {
        let alloc_op = self.alloc_op.as_ref().map(|name| find(ir, name)).transpose()?;
        if let Some(kind) = alloc_op.filter(|kind| kind.models::<dyn Allocator>().is_empty()) {
            let error = Diagnostic::error(ir.root().loc(ir), format!("nothing says how to free a '{}'", kind.name()));
            return Err(error.help("give its table `allocator` and `freed_by`, or the op an `Allocator` model"));
        }
        // These would later be lowered to the ops of `memref`.
        roots.iter().try_for_each(|&root| clone::lower(ir, root))?;
        lower::lower(ir, roots)?;
        let ops: Vec<Op> = roots.iter().flat_map(|root| root.walk(ir)).collect();
        if let Some(realloc) = ops.iter().find(|op| op.is::<memref::Realloc>(ir)) {
            return Err(realloc.error(ir, "works on `malloc`'s memory only").help("run --expand-realloc first"));
        }
        ops.into_iter().try_for_each(|op| self.replace(ir, op, alloc_op))
    }
}

fn create(given: &PassOptions) -> Result<Box<dyn Pass>, String> {
    let mut hooks = BufferizeOptions::default();
    let copy_op = given.text("copy-op").to_string();
    if hooks.set_copy_op(&copy_op).is_err() {
        hooks.copy = Some(Arc::new(move |b, from, to| {
            let mut state = OpState::new(find(b, &copy_op)?, b.loc);
            state.operands.extend([from, to]);
            let copy = b.create(state);
            let at = b.at;
            b.place(copy, at);
            // An op whose destination comes first takes the two the other way round.
            if copy.destinations(b).values(b) == [from] {
                b.set_operands(copy, &[to, from]);
            }
            let is_copy = copy.destinations(b).values(b) == [to];
            tenbuf_ir::ensure!(
                b,
                copy,
                is_copy,
                "cannot stand for memref.copy: it needs one destination of two operands"
            );
            Ok(())
        }));
    }
    let alloc_op = Some(given.text("alloc-op")).filter(|&name| name != "memref.alloc").map(String::from);
    Ok(Box::new(ReplaceMemoryOps { hooks, alloc_op }))
}

register_pass!(
    PassDef::new(ReplaceMemoryOps::NAME, "Allocate, free and copy with other ops than those of `memref`", create)
        .with_options(&[
            OptionDef::text("alloc-op", "memref.alloc", "The op that allocates; its model names the op that frees"),
            OptionDef::text("copy-op", "memref.copy", "The op that copies a buffer"),
        ])
        .anchored_on("builtin.module")
);
