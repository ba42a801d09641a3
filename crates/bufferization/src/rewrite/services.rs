//! What the driver does for models: buffers for tensors, allocations, copies, casts and constants.

use std::any::Any;
use std::rc::Rc;

use hashbrown::HashMap;
use tenbuf_dialect_bufferization::{self as bufferization, ToBuffer, ToTensor};
use tenbuf_dialect_memref as memref;
use tenbuf_ir::bufferize::{BufferServices, BufferizeOptions};
use tenbuf_ir::{
    Attr, Builder, DYNAMIC, Diagnostic, Ident, InsertPoint, Ir, Loc, Op, OpState, OpView, Result, Symbols, Table, Type,
    Use, Value,
};

use super::Trail;
use crate::analysis::Decisions;
use crate::layouts;

pub(super) struct Services<'a> {
    pub(super) options: &'a BufferizeOptions,
    pub(super) symbols: Symbols,
    pub(super) decisions: Decisions,
    /// The buffer of each tensor whose definition has been rewritten.
    pub(super) buffers: Table<Value, Option<Value>>,
    /// The `to_buffer` of each tensor whose definition stays.
    wrapped: HashMap<Value, Value>,
    pub(super) predicted: Table<Value, Option<Type>>,
    pub(super) visited: Table<Op, bool>,
    /// The ops that a host compiler will rewrite.
    pub(super) deferred: Table<Op, bool>,
    /// The global for each constant of each symbol table. A table is indexed when it is first needed.
    globals: HashMap<Op, HashMap<(Attr, Type), Ident>>,
    global_stems: HashMap<Type, String>,
    allocations: Vec<Op>,
    conversions: Vec<Op>,
    /// What models keep between ops.
    states: Vec<Rc<dyn Any>>,
    /// Where the copies are recorded, if they are to be explained.
    pub(super) trail: Option<&'a mut Trail>,
}

impl<'a> Services<'a> {
    pub(super) fn new(options: &'a BufferizeOptions, symbols: Symbols, decisions: Decisions) -> Self {
        let (buffers, wrapped, predicted, visited, globals, allocations, conversions) = Default::default();
        Services {
            options,
            symbols,
            decisions,
            buffers,
            wrapped,
            predicted,
            visited,
            deferred: Table::default(),
            globals,
            global_stems: HashMap::new(),
            allocations,
            conversions,
            states: Vec::new(),
            trail: None,
        }
    }

    /// Adds to the trail, if one is kept.
    #[inline]
    pub(super) fn trace(&mut self, add: impl FnOnce(&mut Trail, &Self)) {
        if let Some(trail) = self.trail.take() {
            add(trail, self);
            self.trail = Some(trail);
        }
    }

    /// An op in no block that uses `value`, and so follows it through replacements.
    pub(super) fn hold(&mut self, ir: &mut Ir, value: Value) -> Op {
        let mut state = OpState::new(ToBuffer::kind(), Loc::UNKNOWN);
        state.operands.push(value);
        let holder = ir.create(state);
        self.visited[holder] = true;
        holder
    }

    /// Marks the op of `value` as a conversion that is to stay.
    fn conversion(&mut self, ir: &Ir, value: Value) -> Value {
        let op = value.owner(ir);
        self.visited[op] = true;
        self.conversions.push(op);
        value
    }

    /// Gives `op`, which stays on tensors, a `to_tensor` for each operand whose definition is gone.
    pub(super) fn restore_tensors(&mut self, ir: &mut Ir, op: Op) {
        for slot in op.slots(ir) {
            let (tensor, ty) = (slot.get(ir), slot.get(ir).ty(ir));
            if let Some(buffer) = self.buffers[tensor] {
                let restored = bufferization::to_tensor(&mut Builder::before(ir, op), buffer, ty);
                ir.set_operand(slot, restored);
            }
        }
    }

    /// Erases the conversions and allocations that nothing uses, and counts the allocations that remain.
    pub(super) fn remove_unused(&mut self, ir: &mut Ir, leftovers: &[Op]) -> u64 {
        let tensors: Vec<Op> = leftovers.iter().copied().filter(|op| op.is::<ToTensor>(ir)).collect();
        for &op in self.conversions.iter().rev().chain(&tensors).chain(self.allocations.iter().rev()) {
            if !op.is_erased(ir) && op.is_unused(ir) {
                ir.erase(op);
            }
        }
        self.allocations.iter().filter(|op| !op.is_erased(ir)).count() as u64
    }

    fn alignment(&self) -> Option<i64> {
        Some(self.options.alignment as i64).filter(|&bytes| bytes != 0)
    }

    /// The constant globals of `table` that have the right alignment.
    fn existing_globals(&self, ir: &Ir, table: Op) -> HashMap<(Attr, Type), Ident> {
        let mut found = HashMap::new();
        for op in table.children(ir).filter(|op| op.is::<memref::Global>(ir) && op.attr(ir, "constant").is_some()) {
            let ty = op
                .attr(ir, "type")
                .and_then(Attr::as_type)
                .filter(|_| op.attr(ir, "alignment").and_then(Attr::as_int) == self.alignment());
            if let (Some(value), Some(ty), Some(name)) = (op.attr(ir, "initial_value"), ty, op.symbol_name(ir)) {
                found.entry((value, ty)).or_insert(name);
            }
        }
        found
    }
}

impl BufferServices for Services<'_> {
    fn options(&self) -> &BufferizeOptions {
        self.options
    }

    fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    fn is_recursive(&self, function: Op) -> bool {
        self.decisions.recursive.contains(&function)
    }

    fn buffer_of(&mut self, b: &mut Builder, tensor: Value) -> Result<Value> {
        if let Some(buffer) = self.known_buffer(b, tensor) {
            return Ok(buffer);
        }
        let (ty, at) = (self.options.unknown_type(b, tensor)?, InsertPoint::after_value(b, tensor));
        let buffer = bufferization::to_buffer(&mut b.moved(at), tensor, ty);
        self.wrapped.insert(tensor, buffer);
        Ok(self.conversion(b, buffer))
    }

    fn states(&mut self) -> Option<&mut Vec<Rc<dyn Any>>> {
        Some(&mut self.states)
    }

    fn buffer_preferably(&mut self, b: &mut Builder, tensor: Value, ty: Type) -> Result<Value> {
        if self.known_buffer(b, tensor).is_some() {
            return self.buffer_of(b, tensor);
        }
        let buffer = bufferization::to_buffer(&mut b.moved(InsertPoint::after_value(b, tensor)), tensor, ty);
        Ok(self.conversion(b, buffer))
    }

    fn defer(&mut self, b: &mut Builder, op: Op, values: &[Value]) -> Result<()> {
        self.deferred[op] = true;
        for &tensor in values {
            if tensor.ty(b).is_tensor_like() {
                let ty = if tensor.is_argument(b) {
                    self.predict_argument(b, tensor)
                } else {
                    self.predict_result(b, tensor)
                }?;
                let buffer = bufferization::to_buffer(&mut b.moved(InsertPoint::after_value(b, tensor)), tensor, ty);
                self.wrapped.insert(tensor, buffer);
                self.conversion(b, buffer);
            }
        }
        Ok(())
    }

    fn has_buffer(&self, b: &Builder, tensor: Value) -> bool {
        self.buffers[tensor].is_some() || tensor.defined_by::<ToTensor>(b).is_some()
    }

    fn set_buffer(&mut self, b: &mut Builder, tensor: Value, buffer: Value) {
        self.buffers[tensor] = Some(buffer);
        let options = self.options;
        let stays = |ir: &Ir, user: Op| user.block(ir).is_some() && options.model(ir, user).is_none();
        if tensor.users(b).any(|user| stays(b, user)) {
            let ty = tensor.ty(b);
            let restored = bufferization::to_tensor(b, buffer, ty);
            self.conversion(b, restored);
            b.replace_uses_if(tensor, restored, |ir, slot| stays(ir, slot.owner(ir)));
        }
    }

    fn argument_type(&mut self, b: &mut Builder, argument: Value) -> Result<Type> {
        self.predict_argument(b, argument)
    }

    fn allocate(&mut self, b: &mut Builder, ty: Type, sizes: &[Value]) -> Result<Value> {
        if let Some(hook) = &self.options.allocate {
            return hook(b, ty, sizes);
        }
        let buffer = memref::alloc(b, ty, sizes, self.alignment());
        self.allocations.push(buffer.owner(b));
        Ok(buffer)
    }

    fn allocate_like(&mut self, b: &mut Builder, buffer: Value, ty: Type) -> Result<Value> {
        if let Some(model) = ty.buffer_model() {
            return Ok(model.allocate_like(b, buffer));
        }
        let has_symbols =
            |(strides, offset): (memref::shape::Dims, i64)| offset == DYNAMIC || strides.contains(&DYNAMIC);
        let Some(shape) =
            ty.shape().filter(|_| ty.has_identity_layout() || !ty.strides_and_offset().is_some_and(has_symbols))
        else {
            return layouts::allocate_like(b, buffer, ty, &mut |b, ty, sizes| self.allocate(b, ty, sizes));
        };
        // Asking an allocation for its own sizes would keep it alive when nothing else uses it.
        let source = buffer.defined_by::<memref::Alloc>(b).filter(|_| buffer.ty(b).dims() == shape);
        let sizes: Vec<Value> = match source {
            Some(alloc) => alloc.dynamic_sizes(b).into(),
            None => {
                (0..shape.len()).filter(|&dim| shape[dim] == DYNAMIC).map(|dim| memref::dim(b, buffer, dim)).collect()
            }
        };
        self.allocate(b, ty, &sizes)
    }

    fn copy(&mut self, b: &mut Builder, from: Value, to: Value) -> Result<()> {
        let first = b.ops_made();
        match (from.ty(b).buffer_model(), &self.options.copy) {
            (Some(model), _) => model.copy(b, from, to),
            (None, Some(hook)) => hook(b, from, to)?,
            (None, None) => _ = memref::copy(b, from, to),
        }
        self.trace(|trail, services| trail.copied(b, first, from, &|tensor| services.known_buffer(b, tensor)));
        Ok(())
    }

    fn cast(&mut self, b: &mut Builder, buffer: Value, ty: Type) -> Value {
        memref::cast(b, buffer, ty)
    }

    fn convert(&mut self, b: &mut Builder, buffer: Value, ty: Type) -> Result<Value> {
        self.fit(b, buffer, ty, true)
    }

    fn convert_operand(&mut self, b: &mut Builder, operand: Use, ty: Type) -> Result<Value> {
        let buffer = self.buffer_of(b, operand.get(b))?;
        self.fit(b, buffer, ty, !self.decisions.unguarded.contains(&operand))
    }

    fn uncast(&self, b: &Builder, buffer: Value) -> Value {
        // Bounded, because many values may end one long chain of casts.
        let sources = std::iter::successors(Some(buffer), |inner| Some(inner.defined_by::<memref::Cast>(b)?.source(b)));
        sources.take(16).last().unwrap_or(buffer)
    }

    fn constant_buffer(&mut self, b: &mut Builder, value: Attr, ty: Type) -> Result<Value> {
        let table = Symbols::table_of(b, b.at.block(b).parent(b).expect("the builder is inside an op"));
        if !self.globals.contains_key(&table) {
            self.globals.insert(table, self.existing_globals(b, table));
        }
        // A global's contents have no encoding.
        let value = value.as_dense().map_or(value, |dense| dense.reshape(Type::tensor(ty.dims(), ty.element())));
        let alignment = self.alignment();
        let name = *self.globals.entry(table).or_default().entry((value, ty)).or_insert_with(|| {
            let stem = self.global_stems.entry(ty).or_insert_with(|| {
                let shape: Vec<String> = ty.dims().iter().map(i64::to_string).collect();
                format!("__constant_{}x{}", shape.join("x"), ty.element())
            });
            let name = self.symbols.fresh_name(table, stem);
            let at = InsertPoint::start(b, table.entry(b, 0));
            let global = memref::global(&mut b.moved(at), name.as_str(), ty, value, alignment);
            self.symbols.add(b, global);
            name
        });
        Ok(memref::get_global(b, name.as_str(), ty))
    }
}

impl Services<'_> {
    /// `buffer` as a `ty`: a cast if its layout is sure to fit, and otherwise a new buffer.
    fn fit(&mut self, b: &mut Builder, buffer: Value, ty: Type, with_contents: bool) -> Result<Value> {
        let from = buffer.ty(b);
        if from == ty {
            return Ok(buffer);
        }
        if !from.is_memref() || !ty.is_memref() {
            return Err(Diagnostic::error(b.loc, format!("cannot convert a buffer of type '{from}' to '{ty}'")));
        }
        let origin = self.uncast(b, buffer);
        if let Some(source) = [buffer, origin].into_iter().find(|source| memref::is_sure_cast(source.ty(b), ty)) {
            return Ok(memref::cast(b, source, ty));
        }
        // A layout with run-time parameters cannot be allocated, but a plain buffer may fit it.
        let plain = ty.with_layout(None);
        let copy = self.allocate_like(b, buffer, if memref::is_sure_cast(plain, ty) { plain } else { ty })?;
        if with_contents {
            self.copy(b, buffer, copy)?;
            self.trace(|trail, services| trail.converted(b, buffer, ty, &|tensor| services.known_buffer(b, tensor)));
        }
        Ok(memref::cast(b, copy, ty))
    }

    /// The buffer of `tensor`, if it has one yet.
    #[inline]
    pub(super) fn known_buffer(&self, ir: &Ir, tensor: Value) -> Option<Value> {
        let converted = || Some(tensor.defined_by::<ToTensor>(ir)?.buffer(ir));
        self.buffers[tensor].or_else(converted).or_else(|| self.wrapped.get(&tensor).copied())
    }
}
