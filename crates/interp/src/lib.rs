//! An interpreter for tensor, memref and mixed programs on a checked heap, and a checker for bufferizations.
//!
//! [`run`] runs one function and [`compare`] checks one module against another. Neither knows any op: a dialect gives
//! its ops their meaning through [`Eval`], usually with [`semantics!`].
//!
//! **Invariant:** nothing here, and no `Eval` model, consults a bufferization model. They are the independent witness.

mod buffer;
mod compare;
mod constant;
mod eval;
mod fault;
mod heap;
mod kernel;
mod loan;
mod machine;
mod memory;
mod print;
mod program;
mod race;
mod run;
mod runtime;
mod scalar;
pub mod shape;
mod task;
mod value;

pub use buffer::Buffer;
pub use compare::{CompareOptions, Comparison, Finding, Side, Verdict, compare};
pub use eval::{Branch, Elementwise, Eval, Global, Jump, Run};
pub use fault::{Fault, FaultKind, Result};
pub use heap::{Stats, Storage};
pub use kernel::Kernel;
pub use machine::{Data, Limits, Machine};
pub use print::format_scalar;
pub use run::{RunOptions, Summary, run};
pub use scalar::{Combiner, Scalar, ScalarFn, ScalarOp, maximum, minimum};
#[doc(hidden)]
pub use tenbuf_ir as __ir;
pub use value::{Datum, Tensor};

/// What the semantics of an op usually need.
pub mod prelude {
    pub use tenbuf_ir::{Ir, Op, Type, Value};

    pub use crate::shape::{self, Dims, Slice};
    pub use crate::{
        Branch, Buffer, Combiner, Data, Datum, Elementwise, FaultKind, Machine, Result, Run, Scalar, ScalarFn,
        ScalarOp, Storage, Tensor, semantics,
    };
}
#[doc(hidden)]
pub use compare::signature;
