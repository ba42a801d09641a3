//! The memref types of tensors, before their ops are rewritten.

use std::collections::VecDeque;

use super::{Bufferizable, BufferizeOptions, DestinationStyleModel};
use crate::decl::Trait;
use crate::{Attr, Ir, Op, Result, Symbols, Type, Use, Value};

/// What [`Bufferizable::buffer_type`](super::Bufferizable::buffer_type) may ask.
pub trait BufferTypes {
    /// The module.
    fn ir(&self) -> &Ir;

    /// The options of this run.
    fn options(&self) -> &BufferizeOptions;

    /// The module's symbols.
    fn symbols(&self) -> &Symbols;

    /// The type of the buffer that `operand` will get; none if that is not known yet. The question is put
    /// again when the answer changes.
    fn operand_type(&self, operand: Use) -> Result<Option<Type>>;

    /// The type that follows from the model's other answers: that of a new buffer, of the operands that `value`
    /// is equivalent to, or else of an unknown buffer.
    fn default_type(&self, value: Value) -> Result<Option<Type>>;

    /// The type that fits the buffers of all `operands` that are known, in the shape of `value`.
    fn joined_type(&self, value: Value, operands: &mut dyn Iterator<Item = Use>) -> Result<Option<Type>> {
        let (ir, mut types) = (self.ir(), Vec::new());
        for operand in operands {
            types.extend(self.operand_type(operand)?);
        }
        if types.is_empty() { Ok(None) } else { join_buffer_types(ir, value.owner(ir), value.ty(ir), &types).map(Some) }
    }
}

/// The memref type with the shape and elements of `shaped` and the identity layout. For a dialect's tensor-like type,
/// its buffer type.
pub fn identity_buffer_type(shaped: Type, space: Option<Attr>) -> Type {
    if let Some(fixed) = shaped.fixed_buffer_type() {
        return fixed;
    }
    match shaped.shape() {
        Some(shape) => Type::memref(shape, shaped.element(), None, space),
        None => Type::unranked_memref(shaped.element(), space),
    }
}

/// The memref type with the shape and elements of `shaped` that takes any strides and offset.
pub fn dynamic_buffer_type(shaped: Type, space: Option<Attr>) -> Type {
    let identity = identity_buffer_type(shaped, space);
    if shaped.shape().is_some() { identity.with_dynamic_layout() } else { identity }
}

/// The type that a cast gives `buffer`, so that it has the shape of `shaped`.
pub fn cast_buffer_type(buffer: Type, shaped: Type) -> Type {
    match (buffer.shape(), shaped.shape()) {
        (from, to) if from == to => buffer,
        _ if shaped.tensor_model().is_some() => buffer,
        (Some(_), Some(shape)) => buffer.with_shape(shape),
        _ => dynamic_buffer_type(shaped, buffer.memory_space()),
    }
}

/// The nearest value that flows into `op` and is put in `space` by its type or by its op's `memory_space`.
#[cold]
fn placed_in(ir: &Ir, op: Op, space: Option<Attr>) -> Option<(Value, Attr)> {
    /// How many values are looked at.
    const MAX_VALUES: usize = 256;
    let inputs = |op: Op| {
        let exits = op.children(ir).filter(|inner| inner.has(ir, Trait::Terminator));
        exits.chain([op]).flat_map(|op| op.operands(ir)).copied().filter(|it| it.ty(ir).is_shaped()).take(MAX_VALUES)
    };
    let (space, mut pending) = (space?, inputs(op).collect::<VecDeque<_>>());
    for _ in 0..MAX_VALUES {
        let value = pending.pop_front()?;
        let (ty, maker) = (value.ty(ir), value.defining_op(ir));
        let own = if ty.is_memref() { ty.memory_space() } else { maker.and_then(|op| op.attr(ir, "memory_space")) };
        if own == Some(space) {
            return Some((value, space));
        }
        pending.extend(maker.into_iter().flat_map(inputs));
    }
    None
}

/// The type for a buffer of `op` that is any one of `types`, which must not be empty, and has the shape of `shaped`.
pub fn join_buffer_types(ir: &Ir, op: Op, shaped: Type, types: &[Type]) -> Result<Type> {
    let first = types[0];
    if let Some(other) = types.iter().find(|ty| ty.memory_space() != first.memory_space()) {
        let error = op
            .model::<dyn Bufferizable>(ir)
            .unwrap_or(&DestinationStyleModel::DEFAULT)
            .inconsistent_memory_spaces(op, ir);
        let error = [first, *other].into_iter().fold(error, |error, ty| match placed_in(ir, op, ty.memory_space()) {
            Some((source, space)) => error.note(source.loc(ir), format!("this is in memory space {space}")),
            None => error,
        });
        return Err(
            error.help(format!("one is '{first}' and another '{other}'; copy one with bufferization.alloc_tensor"))
        );
    }
    Ok(match shaped.shape() {
        Some(shape) if types.iter().all(|&ty| ty == first) && first.rank() == Some(shape.len()) => {
            if first.dims() == shape { first } else { first.with_shape(shape) }
        }
        _ => dynamic_buffer_type(shaped, first.memory_space()),
    })
}
