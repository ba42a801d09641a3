//! What each op means, on symbols.
//!
//! **Invariant:** nothing here consults a bufferization model. An op that is not listed is known by its traits alone.

mod calls;
mod choices;
mod exchange;
mod loops;
mod memref;
mod opaque;
mod parallel;
mod scalar;
mod structured;
mod tensor;
mod variables;
mod vector;

use tenbuf_dialect_linalg::Structured;
use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Ir, Op};

use crate::machine::{Machine, Result};
pub(crate) use calls::run_function;
pub(crate) use choices::jump;
pub(crate) use memref::{new_buffer, require_layout};

pub(crate) type Meaning = fn(&mut Machine, Op) -> Result;

pub(crate) fn meaning(ir: &Ir, op: Op) -> Meaning {
    match op.name(ir) {
        "arith.constant" | "index.constant" => scalar::constant,
        "ub.poison" => scalar::poison,
        "arith.select" => scalar::select,
        "affine.apply" | "affine.min" | "affine.max" => scalar::affine,
        "cf.assert" => |m, op| m.require(m.term(op.operand(m.ir, 0))?),

        "tensor.empty" | "bufferization.alloc_tensor" => tensor::empty,
        "tensor.splat" => tensor::splat,
        "tensor.from_elements" | "vector.from_elements" => tensor::from_elements,
        "tensor.generate" => tensor::generate,
        "tensor.pad" => tensor::pad,
        "tensor.concat" => tensor::concat,
        "tensor.cast" => tensor::cast,
        "tensor.extract_slice" => tensor::extract_slice,
        "tensor.insert_slice" => tensor::insert_slice,
        "tensor.dim" | "memref.dim" => tensor::dim,
        "tensor.rank" | "memref.rank" => tensor::rank,
        "tensor.extract" | "memref.load" => tensor::load,
        "tensor.insert" | "memref.store" => tensor::store,
        "tensor.expand_shape" | "tensor.collapse_shape" | "tensor.reshape" | "vector.shape_cast" => tensor::reshape,
        "bufferization.dealloc_tensor" => |_, _| Ok(()),
        "linalg.index" => structured::index,
        "linalg.pack" if !op.results(ir).is_empty() => tensor::pack,
        "linalg.unpack" if !op.results(ir).is_empty() => tensor::unpack,

        "memref.alloc" | "memref.alloca" => memref::alloc,
        "memref.dealloc" => memref::dealloc,
        "memref.copy" => memref::copy,
        "memref.cast" => memref::cast,
        "memref.subview" => memref::subview,
        "memref.expand_shape" | "memref.collapse_shape" | "memref.reshape" => memref::reshape,
        "memref.reinterpret_cast" => memref::reinterpret,
        "memref.view" => memref::view,
        "memref.extract_strided_metadata" => memref::metadata,
        "memref.extract_aligned_pointer_as_index" => memref::address,
        "memref.get_global" | "ml_program.global_load" | "ml_program.global_load_const" => memref::global,
        "ml_program.global_store" => memref::global_store,
        "bufferization.clone" => memref::clone,
        "bufferization.dealloc" => memref::conditional_dealloc,
        "bufferization.to_tensor" => memref::to_tensor,
        "bufferization.to_buffer" => memref::to_buffer,
        "bufferization.materialize_in_destination" => memref::materialize,

        "vector.transfer_read" | "vector.transfer_write" => |m, op| vector::transfer(m, op, None),
        "vector.create_mask" | "vector.constant_mask" => vector::create_mask,
        "vector.mask" => vector::mask,
        "vector.print" => calls::print,

        "func.call" | "func.call_indirect" => calls::call,
        "func.constant" => calls::function,
        "scf.if" => choices::choice,
        "scf.index_switch" => choices::switch,
        "scf.execute_region" | "memref.alloca_scope" => choices::once,
        "scf.for" | "affine.for" => loops::counted,
        "scf.while" => loops::conditional,
        "scf.forall" => parallel::forall,

        _ if Structured::of(ir, op).is_some() => structured::structured,
        _ if op.has(ir, Trait::Elementwise) => scalar::elementwise,
        _ => opaque::opaque,
    }
}
