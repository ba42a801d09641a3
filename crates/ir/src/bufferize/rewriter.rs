//! What a model rewrites its op with.
//!
//! A tensor that has been given a buffer lives on as a handle with no definition, which keeps its type and its
//! uses until those are rewritten too. So a model always finds tensors among its operands, and no conversion ops
//! are made only to be folded away.

use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use smallvec::SmallVec;

use super::BufferizeOptions;
use crate::interfaces::RegionFlow;
use crate::{Attr, Builder, InsertPoint, Op, Result, Symbols, Type, Use, Uses, Value};

/// The driver's half of a [`BufferRewriter`], whose methods of the same names describe these.
#[doc(hidden)]
pub trait BufferServices {
    fn options(&self) -> &BufferizeOptions;
    fn symbols(&self) -> &Symbols;
    fn states(&mut self) -> Option<&mut Vec<Rc<dyn Any>>> {
        None
    }
    fn buffer_of(&mut self, b: &mut Builder, tensor: Value) -> Result<Value>;
    fn buffer_preferably(&mut self, b: &mut Builder, tensor: Value, _ty: Type) -> Result<Value> {
        self.buffer_of(b, tensor)
    }
    fn defer(&mut self, _b: &mut Builder, _op: Op, _values: &[Value]) -> Result<()> {
        Ok(())
    }
    fn has_buffer(&self, b: &Builder, tensor: Value) -> bool;
    fn set_buffer(&mut self, b: &mut Builder, tensor: Value, buffer: Value);
    fn argument_type(&mut self, b: &mut Builder, argument: Value) -> Result<Type>;
    fn allocate(&mut self, b: &mut Builder, ty: Type, sizes: &[Value]) -> Result<Value>;
    fn allocate_like(&mut self, b: &mut Builder, buffer: Value, ty: Type) -> Result<Value>;
    fn copy(&mut self, b: &mut Builder, from: Value, to: Value) -> Result<()>;
    fn cast(&mut self, b: &mut Builder, buffer: Value, ty: Type) -> Value;
    fn convert(&mut self, b: &mut Builder, buffer: Value, ty: Type) -> Result<Value>;
    fn convert_operand(&mut self, b: &mut Builder, operand: Use, ty: Type) -> Result<Value> {
        let buffer = self.buffer_of(b, operand.get(b))?;
        self.convert(b, buffer, ty)
    }
    fn uncast(&self, b: &Builder, buffer: Value) -> Value;
    fn constant_buffer(&mut self, b: &mut Builder, value: Attr, ty: Type) -> Result<Value>;
    fn is_recursive(&self, function: Op) -> bool;
}

/// A [`Builder`], to which it derefs, that also knows the buffer of each tensor.
pub struct BufferRewriter<'a> {
    builder: Builder<'a>,
    services: &'a mut dyn BufferServices,
}

impl<'a> Deref for BufferRewriter<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl DerefMut for BufferRewriter<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}

impl<'a> BufferRewriter<'a> {
    #[doc(hidden)]
    pub fn new(builder: Builder<'a>, services: &'a mut dyn BufferServices) -> Self {
        BufferRewriter { builder, services }
    }

    /// A rewriter for another place.
    pub fn moved(&mut self, at: InsertPoint) -> BufferRewriter<'_> {
        BufferRewriter { builder: self.builder.moved(at), services: self.services }
    }

    /// The options of this run.
    pub fn options(&self) -> &BufferizeOptions {
        self.services.options()
    }

    /// The module's symbols.
    pub fn symbols(&self) -> &Symbols {
        self.services.symbols()
    }

    /// Whether `function` can reach a call to itself, so that a caller may be rewritten before it.
    pub fn is_recursive(&self, function: Op) -> bool {
        self.services.is_recursive(function)
    }

    /// The buffer of a tensor. Any other value is returned as it is.
    pub fn buffer_of(&mut self, value: Value) -> Result<Value> {
        if value.ty(self).is_tensor_like() { self.services.buffer_of(&mut self.builder, value) } else { Ok(value) }
    }

    /// The buffer of `tensor`. If its definition stays on tensors, that is asked for as a `ty`, so that whatever
    /// bufferizes the definition later decides on a copy.
    pub fn buffer_preferably(&mut self, tensor: Value, ty: Type) -> Result<Value> {
        self.services.buffer_preferably(&mut self.builder, tensor, ty)
    }

    /// Leaves `op` on tensors, for a host compiler to rewrite afterwards with every operand in place. Other ops get each
    /// tensor among `values`, which it defines, as a buffer of the type that its model predicts.
    #[doc(hidden)]
    pub fn defer(&mut self, op: Op, values: &[Value]) -> Result<()> {
        self.services.defer(&mut self.builder, op, values)
    }

    /// What a model has found out about the whole module, kept by its type for the rest of this rewrite. `find` runs
    /// at the first request, when some ops may be on buffers already.
    pub fn state<T: Any>(&mut self, find: impl FnOnce(&crate::Ir) -> T) -> Rc<T> {
        let Some(states) = self.services.states() else { return Rc::new(find(&self.builder)) };
        if let Some(known) = states.iter().find_map(|state| state.clone().downcast().ok()) {
            return known;
        }
        let state = Rc::new(find(&self.builder));
        states.push(state.clone());
        state
    }

    /// Whether `tensor` has a buffer of its own, rather than a definition that stays on tensors.
    pub fn has_buffer(&self, tensor: Value) -> bool {
        self.services.has_buffer(&self.builder, tensor)
    }

    /// [`BufferRewriter::buffer_of`] each operand of `op`.
    pub fn operand_buffers(&mut self, op: Op) -> Result<SmallVec<[Value; 4]>> {
        op.slots(self).map(|slot| self.buffer_of(slot.get(self))).collect()
    }

    /// Puts its buffer in place of each tensor operand of `op`.
    pub fn use_buffers(&mut self, op: Op) -> Result<()> {
        for slot in op.slots(self) {
            let buffer = self.buffer_of(slot.get(self))?;
            if buffer != slot.get(self) {
                self.set_operand(slot, buffer);
            }
        }
        Ok(())
    }

    /// Records that the contents of `tensor` are in `buffer` from here on. Its definition may then be removed.
    pub fn set_buffer(&mut self, tensor: Value, buffer: Value) {
        self.services.set_buffer(&mut self.builder, tensor, buffer);
    }

    /// A tensor of type `ty` that stands for `buffer`, for a model that emits further tensor ops.
    pub fn tensor_of(&mut self, buffer: Value, ty: Type) -> Value {
        let tensor = self.placeholder(ty);
        self.set_buffer(tensor, buffer);
        tensor
    }

    /// Erases `op`. `values` has a buffer for each tensor result, and a replacement for each other.
    /// A tensor may also be replaced by a tensor, such as the result of a new op.
    pub fn replace_with_buffers(&mut self, op: Op, values: &[Value]) {
        assert_eq!(op.results(self).len(), values.len(), "one value for each result of {}", op.name(self));
        for (index, &value) in values.iter().enumerate() {
            let result = op.result(self, index);
            if result.ty(self).is_tensor_like() && !value.ty(self).is_tensor_like() {
                self.set_buffer(result, value);
            } else {
                self.replace_uses(result, value);
            }
        }
        self.erase(op);
    }

    /// Turns `value`, a tensor result or block argument, into its own buffer, of type `ty`.
    pub fn retype(&mut self, value: Value, ty: Type) {
        let tensor_type = value.ty(self);
        let tensor = self.placeholder(tensor_type);
        self.replace_uses(value, tensor);
        self.set_type(value, ty);
        let at = InsertPoint::after_value(self, value);
        let rw = &mut self.moved(at);
        let buffer = rw.cast(value, super::cast_buffer_type(ty, tensor_type));
        rw.set_buffer(tensor, buffer);
    }

    /// Retypes the tensor arguments of all blocks of `op` as their models' `buffer_type` says.
    pub fn retype_arguments(&mut self, op: Op) -> Result<()> {
        let blocks = op.regions(self).iter().flat_map(|region| region.blocks(self));
        let tensors: Vec<Value> =
            blocks.flat_map(|block| block.arguments(self)).copied().filter(|it| it.ty(self).is_tensor_like()).collect();
        let types = tensors.iter().map(|&argument| self.services.argument_type(&mut self.builder, argument));
        for (argument, ty) in
            types.collect::<Result<Vec<Type>>>()?.into_iter().zip(tensors).map(|(ty, argument)| (argument, ty))
        {
            self.retype(argument, ty);
        }
        Ok(())
    }

    /// Makes a destination-style op take buffers, and drops its tensor results.
    pub fn rewrite_destination_style(&mut self, op: Op) -> Result<()> {
        let tied: SmallVec<[_; 2]> =
            op.results(self).iter().map(|&result| (result, result.tied_destination(self))).collect();
        self.use_buffers(op)?;
        let (mut kept, after) = (SmallVec::<[usize; 2]>::new(), InsertPoint::after(self, op));
        for (position, (result, destination)) in tied.into_iter().enumerate() {
            match destination.map(|slot| slot.get(self)) {
                Some(buffer) => self.moved(after).set_buffer(result, buffer),
                None => kept.push(position),
            }
        }
        self.select_results(op, &kept);
        Ok(())
    }

    /// Makes an op with a [`RegionFlow`] model pass buffers along all its edges, and return them.
    /// Each result gets the type that fits all that reach it.
    pub fn rewrite_region_flow(&mut self, op: Op) -> Result<()> {
        let mut edges = op.model::<dyn RegionFlow>(self).expect("the op has region flow").edges(self, op);
        edges.sort_by_key(|edge| edge.to.is_none());
        let leaving = edges.partition_point(|edge| edge.to.is_some());
        for edge in &edges[..leaving] {
            self.pass_buffers(edge.operands.clone(), &edge.inputs)?;
        }
        let mut types = vec![SmallVec::<[Type; 2]>::new(); op.results(self).len()];
        for (slot, result) in edges[leaving..].iter().flat_map(|edge| edge.operands.clone().zip(&edge.inputs)) {
            types[result.position(self)].push(self.buffer_of(slot.get(self))?.ty(self));
        }
        for (position, types) in types.iter().enumerate() {
            let result = op.result(self, position);
            let ty = match result.ty(self) {
                ty if !ty.is_tensor_like() => continue,
                _ if types.is_empty() => self.options().unknown_type(self, result)?,
                tensor => super::join_buffer_types(self, op, tensor, types)?,
            };
            self.retype(result, ty);
        }
        edges[leaving..].iter().try_for_each(|edge| self.pass_buffers(edge.operands.clone(), &edge.inputs))
    }

    /// Puts in each of `operands` that holds a tensor its buffer, converted to the type of the matching input.
    pub fn pass_buffers(&mut self, operands: Uses, inputs: &[Value]) -> Result<()> {
        for (slot, input) in operands.zip(inputs) {
            let (tensor, ty) = (slot.get(self), input.ty(self));
            if tensor.ty(self).is_tensor_like() && ty.is_buffer_like() {
                let at = InsertPoint::Before(slot.owner(self));
                let buffer = self.buffer_of(tensor)?;
                let converted = self.moved(at).convert(buffer, ty)?;
                self.set_operand(slot, converted);
            }
        }
        Ok(())
    }

    /// A new buffer of the memref type `ty`, with these dynamic sizes.
    pub fn allocate(&mut self, ty: Type, sizes: &[Value]) -> Result<Value> {
        self.services.allocate(&mut self.builder, ty, sizes)
    }

    /// A new buffer of the memref type `ty`, whose dynamic sizes are those of `buffer`.
    pub fn allocate_like(&mut self, buffer: Value, ty: Type) -> Result<Value> {
        self.services.allocate_like(&mut self.builder, buffer, ty)
    }

    /// A new buffer with the identity layout, and the shape, memory space and contents of `buffer`.
    pub fn duplicate(&mut self, buffer: Value) -> Result<Value> {
        let ty = buffer.ty(self);
        let copy = self.allocate_like(buffer, super::identity_buffer_type(ty, ty.memory_space()))?;
        self.copy(buffer, copy)?;
        Ok(copy)
    }

    /// Frees `buffer` with the options' `deallocate` hook, and says whether there is one.
    pub fn free_by_hook(&mut self, buffer: Value) -> Result<bool> {
        let Some(hook) = &self.services.options().deallocate else { return Ok(false) };
        hook(&mut self.builder, buffer).map(|()| true)
    }

    /// Copies the contents of one buffer to another.
    pub fn copy(&mut self, from: Value, to: Value) -> Result<()> {
        self.services.copy(&mut self.builder, from, to)
    }

    /// `buffer` as a `ty`, which the caller knows it to be at run time.
    pub fn cast(&mut self, buffer: Value, ty: Type) -> Value {
        self.services.cast(&mut self.builder, buffer, ty)
    }

    /// `buffer` as a `ty`: a cast if its layout is sure to fit, and otherwise a copy.
    pub fn convert(&mut self, buffer: Value, ty: Type) -> Result<Value> {
        self.services.convert(&mut self.builder, buffer, ty)
    }

    /// The buffer of `operand`, [converted](BufferRewriter::convert) to a `ty`. In a parallel region, contents that the
    /// op does not need are not copied, since another run may be writing them.
    pub fn convert_operand(&mut self, operand: Use, ty: Type) -> Result<Value> {
        match operand.get(self) {
            value if value.ty(self).is_tensor_like() => self.services.convert_operand(&mut self.builder, operand, ty),
            value => self.convert(value, ty),
        }
    }

    /// What `buffer` was before any casts.
    pub fn uncast(&self, buffer: Value) -> Value {
        self.services.uncast(&self.builder, buffer)
    }

    /// A read-only buffer of the memref type `ty` that holds the elements `value`. Equal constants share a global.
    pub fn constant_buffer(&mut self, value: Attr, ty: Type) -> Result<Value> {
        self.services.constant_buffer(&mut self.builder, value, ty)
    }
}
