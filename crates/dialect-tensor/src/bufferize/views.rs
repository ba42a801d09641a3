//! Ops whose result is all of their source, under another type.

use tenbuf_dialect_arith as arith;
use tenbuf_dialect_memref as memref;
use tenbuf_ir::DYNAMIC;
use tenbuf_ir::bufferize::*;

use super::not_strided;
use crate::{Cast, CollapseShape, ExpandShape, Reshape};

struct CastModel;
register_model!(Bufferizable: CastModel => Cast);

impl Bufferizable for CastModel {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::None
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        Aliases::equivalent(operand.owner(cx.ir()).result(cx.ir(), 0))
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let ir = cx.ir();
        Ok(cx.operand_type(value.owner(ir).slot(ir, 0))?.map(|buffer| cast_buffer_type(buffer, value.ty(ir))))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let source = rw.operand_buffers(op)?[0];
        let ty = cast_buffer_type(source.ty(rw), op.result(rw, 0).ty(rw));
        let buffer = memref::cast(rw, source, ty);
        rw.replace_with_buffers(op, &[buffer]);
        Ok(())
    }
}

/// An op that gives its first operand another shape.
trait Reshaping: Sync {
    /// Whether some layouts have no view in the new shape. The op then copies, so it counts as a read.
    const MAY_COPY: bool;

    /// The type of the view of a `source` buffer, if there is sure to be one.
    fn view_type(ir: &Ir, op: Op, source: Type) -> Option<Type>;

    /// Builds that view from the buffers of the operands.
    fn view(rw: &mut BufferRewriter, op: Op, operands: &[Value], ty: Type) -> Value;
}

struct ReshapeModel<R>(std::marker::PhantomData<R>);
register_model!(Bufferizable: ReshapeModel::<ExpandShape>(std::marker::PhantomData) => ExpandShape);
register_model!(Bufferizable: ReshapeModel::<CollapseShape>(std::marker::PhantomData) => CollapseShape);
register_model!(Bufferizable: ReshapeModel::<Reshape>(std::marker::PhantomData) => Reshape);

impl<R: Reshaping> Bufferizable for ReshapeModel<R> {
    fn access(&self, _: Use, _: &dyn Analysis) -> Access {
        Access::new(R::MAY_COPY, false)
    }

    fn aliases(&self, operand: Use, cx: &dyn Analysis) -> Aliases {
        let ir = cx.ir();
        if operand.position(ir) == 0 { Aliases::reshaped(operand.owner(ir).result(ir, 0)) } else { Aliases::none() }
    }

    fn buffer_type(&self, value: Value, cx: &dyn BufferTypes) -> Result<Option<Type>> {
        let (ir, op) = (cx.ir(), value.owner(cx.ir()));
        let of_copy = |source: Type| identity_buffer_type(value.ty(ir), source.memory_space());
        Ok(cx
            .operand_type(op.slot(ir, 0))?
            .map(|source| R::view_type(ir, op, source).unwrap_or_else(|| of_copy(source))))
    }

    fn bufferize(&self, op: Op, rw: &mut BufferRewriter) -> Result<()> {
        let mut operands = rw.operand_buffers(op)?;
        let source = operands[0].ty(rw);
        let of_contiguous = identity_buffer_type(op.result(rw, 0).ty(rw), source.memory_space());
        let origin = rw.uncast(operands[0]).ty(rw);
        let ty = match R::view_type(rw, op, source) {
            Some(ty) => ty,
            None if source.rank().is_none() && origin.rank().is_some() && origin.has_identity_layout() => of_contiguous,
            None if R::MAY_COPY => {
                operands[0] = rw.duplicate(operands[0])?;
                of_contiguous
            }
            None => return Err(not_strided(rw, op, source)),
        };
        let view = R::view(rw, op, &operands, ty);
        rw.replace_with_buffers(op, &[view]);
        Ok(())
    }
}

impl Reshaping for ExpandShape {
    const MAY_COPY: bool = false;

    fn view_type(ir: &Ir, op: Op, source: Type) -> Option<Type> {
        memref::expanded_type(source, op.result(ir, 0).ty(ir).dims(), &Self(op).reassociation(ir))
    }

    fn view(rw: &mut BufferRewriter, op: Op, operands: &[Value], ty: Type) -> Value {
        let mut sizes = Self(op).sizes(rw);
        for (size, &extent) in sizes.iter_mut().zip(ty.dims()).filter(|&(_, &extent)| extent != DYNAMIC) {
            *size = Mixed::Static(extent);
        }
        if ty.dims().contains(&0) && !ty.has_static_shape() {
            return empty_view(rw, operands[0], &sizes, ty);
        }
        let (numbers, values) = Mixed::split(&sizes);
        memref::ExpandShape::draft(operands[0], &values, &Self(op).reassociation(rw), &numbers).returning(ty).value(rw)
    }
}

/// A view of `source` that has no elements. MLIR would fold an expansion away with the collapse before it, although
/// beside a size of zero a dynamic size may have changed.
fn empty_view(rw: &mut BufferRewriter, source: Value, sizes: &[Mixed], ty: Type) -> Value {
    let (strides, offset) = ty.strides_and_offset().expect("an expansion has strides");
    let mut any_if_open =
        |number| if number == DYNAMIC { Mixed::Dynamic(arith::index(rw, 0)) } else { Mixed::Static(number) };
    let offset = any_if_open(offset);
    let strides: Vec<Mixed> = strides.into_iter().map(any_if_open).collect();
    memref::reinterpret_cast(rw, source, ty, offset, sizes, &strides)
}

impl Reshaping for CollapseShape {
    const MAY_COPY: bool = true;

    fn view_type(ir: &Ir, op: Op, source: Type) -> Option<Type> {
        let groups = Self(op).reassociation(ir);
        memref::collapsed_type(source, &groups).filter(|_| memref::is_surely_collapsible(source, &groups))
    }

    fn view(rw: &mut BufferRewriter, op: Op, operands: &[Value], ty: Type) -> Value {
        memref::CollapseShape::draft(operands[0], &Self(op).reassociation(rw)).returning(ty).value(rw)
    }
}

impl Reshaping for Reshape {
    const MAY_COPY: bool = true;

    fn view_type(ir: &Ir, op: Op, source: Type) -> Option<Type> {
        // An unranked buffer may have any layout.
        let is_contiguous = source.rank().is_some() && source.has_identity_layout();
        is_contiguous.then(|| identity_buffer_type(op.result(ir, 0).ty(ir), source.memory_space()))
    }

    fn view(rw: &mut BufferRewriter, _: Op, operands: &[Value], ty: Type) -> Value {
        memref::Reshape::draft(operands[0], operands[1]).returning(ty).value(rw)
    }
}
