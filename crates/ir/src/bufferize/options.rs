//! The options of One-Shot Bufferize.

use std::sync::Arc;

use super::{Bufferizable, dynamic_buffer_type, identity_buffer_type};
use crate::{Attr, Builder, Diagnostic, Ir, Op, Result, Type, Value};

/// The layout of a buffer whose origin is not in sight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Fully dynamic, except for function results, which keep the layout of what is returned.
    Infer,
    /// The identity layout.
    Identity,
    /// Dynamic strides and offset.
    FullyDynamic,
}

/// The order in which operands are decided. Earlier ones are likelier to be in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Heuristic {
    /// Last op first.
    BottomUp,
    /// First op first.
    TopDown,
    /// The chains that end in terminators first, then the rest from the last op.
    BottomUpFromTerminators,
    /// A random order from this seed, for testing.
    Fuzzer(u32),
}

type Hook<F> = Option<Arc<F>>;

/// The options of One-Shot Bufferize. The defaults are upstream's.
#[derive(Clone)]
#[non_exhaustive]
#[allow(clippy::type_complexity)]
pub struct BufferizeOptions {
    /// Rewrite function signatures, calls and returns too.
    pub function_boundaries: bool,
    /// The layout of tensors in function signatures.
    pub boundary_layout: Layout,
    /// The layout of tensors that come from ops that stay as they are.
    pub unknown_layout: Layout,
    /// Leave ops that have no model, rather than refuse them.
    pub allow_unknown_ops: bool,
    /// Let a loop yield another buffer than the one that it was given.
    pub allow_return_allocs_from_loops: bool,
    /// Copy before every write.
    pub copy_before_write: bool,
    /// Functions to treat as under `copy_before_write`.
    pub no_analysis_functions: Vec<String>,
    /// If not empty, only ops of these dialects are rewritten.
    pub dialect_filter: Vec<String>,
    /// Give each run of a parallel region its own copy of an outer buffer that it writes.
    pub check_parallel_regions: bool,
    /// Let a write stay in place when it is visibly apart from all that is live. Upstream does not.
    pub disjoint_windows: bool,
    /// Let a loop hand a buffer to another position for its next trip, rather than a copy. Upstream does not.
    pub exchange_loop_buffers: bool,
    /// The order of the decisions.
    pub heuristic: Heuristic,
    /// The alignment of new buffers in bytes; 0 for none.
    pub alignment: u64,
    /// Refuse a buffer whose memory space does not follow from its operands.
    pub must_infer_memory_space: bool,
    /// Take a tensor's encoding as its memory space.
    pub encoding_as_memory_space: bool,
    /// Only ops that pass are rewritten.
    pub op_filter: Hook<dyn Fn(&Ir, Op) -> bool + Send + Sync>,
    /// Makes a buffer of a memref type, given its dynamic sizes, in place of `memref.alloc`.
    pub allocate: Hook<dyn Fn(&mut Builder, Type, &[Value]) -> Result<Value> + Send + Sync>,
    /// Frees a buffer that `allocate` made, in place of `memref.dealloc`. It may be given the allocation's base buffer,
    /// which has rank zero.
    pub deallocate: Hook<dyn Fn(&mut Builder, Value) -> Result<()> + Send + Sync>,
    /// Copies the first buffer to the second, in place of `memref.copy`.
    pub copy: Hook<dyn Fn(&mut Builder, Value, Value) -> Result<()> + Send + Sync>,
    /// The memory space for a tensor type that nothing else places.
    pub default_memory_space: Hook<dyn Fn(Type) -> Option<Attr> + Send + Sync>,
    /// The memref type for a tensor type, in a memory space, where its origin is not in sight.
    pub convert_type: Hook<dyn Fn(Type, Option<Attr>) -> Type + Send + Sync>,
    /// The memref type for a tensor type, in a memory space, in the signature of the given function. It must not depend
    /// on the function's types or body, which change as the module is rewritten.
    pub convert_boundary_type: Hook<dyn Fn(&Ir, Op, Type, Option<Attr>) -> Type + Send + Sync>,
}

impl Default for BufferizeOptions {
    fn default() -> Self {
        BufferizeOptions {
            function_boundaries: false,
            boundary_layout: Layout::Infer,
            unknown_layout: Layout::FullyDynamic,
            allow_unknown_ops: false,
            allow_return_allocs_from_loops: false,
            copy_before_write: false,
            no_analysis_functions: Vec::new(),
            dialect_filter: Vec::new(),
            check_parallel_regions: true,
            disjoint_windows: false,
            exchange_loop_buffers: false,
            heuristic: Heuristic::BottomUp,
            alignment: 64,
            must_infer_memory_space: false,
            encoding_as_memory_space: false,
            op_filter: None,
            allocate: None,
            deallocate: None,
            copy: None,
            default_memory_space: None,
            convert_type: None,
            convert_boundary_type: None,
        }
    }
}

impl BufferizeOptions {
    /// Whether the filters let `op` be rewritten.
    #[inline]
    pub fn allows(&self, ir: &Ir, op: Op) -> bool {
        use crate::decl::Trait::{Call, Function, ReturnLike};
        let is_boundary = || {
            op.has(ir, Function)
                || op.has(ir, Call)
                || (op.has(ir, ReturnLike) && op.parent(ir).is_some_and(|it| it.has(ir, Function)))
        };
        (self.function_boundaries || !is_boundary())
            && (self.dialect_filter.is_empty() || self.dialect_filter.iter().any(|name| name == op.kind(ir).dialect()))
            && self.op_filter.as_ref().is_none_or(|filter| filter(ir, op))
    }

    /// The model of `op`, if it has one and the filters allow it.
    #[inline]
    pub fn model(&self, ir: &Ir, op: Op) -> Option<&'static dyn Bufferizable> {
        op.model::<dyn Bufferizable>(ir).filter(|_| self.allows(ir, op))
    }

    /// The memory space for a `tensor` type that `op` needs a buffer for, when nothing else places it.
    pub fn memory_space(&self, ir: &Ir, op: Op, tensor: Type) -> Result<Option<Attr>> {
        if self.must_infer_memory_space && tensor.tensor_model().is_none() {
            let cure =
                "give the tensor a memory space with bufferization.alloc_tensor, or drop `must-infer-memory-space`";
            return Err(Diagnostic::error(op.loc(ir), "could not infer memory space").help(cure));
        }
        Ok(self.space_by_type(tensor))
    }

    fn space_by_type(&self, tensor: Type) -> Option<Attr> {
        match &self.default_memory_space {
            _ if !tensor.is_tensor() => None,
            Some(hook) => hook(tensor),
            None => tensor.encoding().filter(|_| self.encoding_as_memory_space),
        }
    }

    /// The type of a new buffer that `op` makes for a `tensor` type.
    pub fn new_buffer_type(&self, ir: &Ir, op: Op, tensor: Type) -> Result<Type> {
        Ok(identity_buffer_type(tensor, self.memory_space(ir, op, tensor)?))
    }

    /// The buffer type for a tensor whose origin is not in sight.
    pub fn unknown_type(&self, ir: &Ir, value: Value) -> Result<Type> {
        let tensor = value.ty(ir);
        Ok(self.converted(tensor, self.memory_space(ir, value.owner(ir), tensor)?, self.unknown_layout))
    }

    /// The buffer type for a `tensor` type in a function's signature, unless `convert_boundary_type` says otherwise.
    pub fn boundary_type(&self, tensor: Type) -> Type {
        self.converted(tensor, self.space_by_type(tensor), self.boundary_layout)
    }

    /// The buffer type for a `tensor` type in the signature of `function`.
    pub fn boundary_type_in(&self, ir: &Ir, function: Op, tensor: Type) -> Type {
        match &self.convert_boundary_type {
            Some(hook) if tensor.is_tensor() => hook(ir, function, tensor, self.space_by_type(tensor)),
            _ => self.boundary_type(tensor),
        }
    }

    fn converted(&self, tensor: Type, space: Option<Attr>, layout: Layout) -> Type {
        if let Some(fixed) = tensor.fixed_buffer_type() {
            return fixed;
        }
        match (&self.convert_type, layout) {
            (Some(hook), _) => hook(tensor, space),
            (None, Layout::Identity) => identity_buffer_type(tensor, space),
            (None, _) => dynamic_buffer_type(tensor, space),
        }
    }
}

/// An op that the option `copy-op` can name. Submit it with `inventory::submit!`.
pub struct CopyOp {
    name: &'static str,
    build: fn(&mut Builder, Value, Value),
}

inventory::collect!(CopyOp);

impl CopyOp {
    /// The op called `name`, which `build` makes from a source and a target.
    pub const fn new(name: &'static str, build: fn(&mut Builder, Value, Value)) -> Self {
        CopyOp { name, build }
    }
}

impl BufferizeOptions {
    /// Makes the [`CopyOp`] called `name`, or `memref.copy`, the op that copies buffers. The error lists those there are.
    pub fn set_copy_op(&mut self, name: &str) -> std::result::Result<(), String> {
        const DEFAULT: &str = "memref.copy";
        self.copy = None;
        if let Some(&CopyOp { build, .. }) = inventory::iter::<CopyOp>.into_iter().find(|op| op.name == name) {
            self.copy = Some(Arc::new(move |b, from, to| {
                build(b, from, to);
                Ok(())
            }));
        } else if name != DEFAULT {
            let mut names: Vec<_> = inventory::iter::<CopyOp>.into_iter().map(|op| op.name).chain([DEFAULT]).collect();
            names.sort_unstable();
            return Err(format!("'copy-op' is '{name}', but must be one of {}", names.join(", ")));
        }
        Ok(())
    }
}
