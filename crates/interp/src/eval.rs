//! The interface through which a dialect says what its ops compute.

use tenbuf_ir::{Block, Ir, Op, Value};

use crate::{Datum, Machine, Result, ScalarFn, ScalarOp};

/// The block that a branch goes to, and the values that become its arguments.
pub type Jump<'p> = (Block, &'p [Value]);

/// The meaning of an op. A model implements the one method that fits; [`Run`], [`Elementwise`], [`Branch`] and
/// [`Global`] make a model of a plain function.
///
/// A terminator without successors needs no model: [`Machine::run_region`] hands its operands to the parent.
pub trait Eval: Sync {
    /// Executes `op` and sets its results. By default, applies [`Eval::scalar`] to each element of the operands.
    fn eval(&self, m: &mut Machine, op: Op) -> Result {
        m.apply_elementwise(op)
    }

    /// The function from one element of each operand to one element of a result.
    fn scalar(&self, _op: ScalarOp) -> Option<ScalarFn> {
        None
    }

    /// Where a terminator with successors goes.
    fn branch<'p>(&self, m: &mut Machine<'p>, _op: Op) -> Result<Jump<'p>> {
        Err(m.no_semantics())
    }

    /// The value that a global starts with. [`Machine::global`] asks once in a run.
    fn initial_value(&self, m: &mut Machine, _op: Op) -> Result<Datum> {
        Err(m.no_semantics())
    }

    /// Spells out what the stored form of `op` implies, in the interpreter's own copy of the module.
    fn prepare(&self, _ir: &mut Ir, _op: Op) {}
}

tenbuf_ir::interface!(Eval);

/// The model whose [`Eval::eval`] is this function.
pub struct Run(pub fn(&mut Machine, Op) -> Result);

impl Eval for Run {
    fn eval(&self, m: &mut Machine, op: Op) -> Result {
        self.0(m, op)
    }
}

/// The model whose [`Eval::scalar`] is this function.
pub struct Elementwise(pub fn(ScalarOp) -> ScalarFn);

impl Eval for Elementwise {
    fn scalar(&self, op: ScalarOp) -> Option<ScalarFn> {
        Some(self.0(op))
    }
}

/// The model whose [`Eval::branch`] is this function.
pub struct Branch(pub for<'p> fn(&mut Machine<'p>, Op) -> Result<Jump<'p>>);

impl Eval for Branch {
    fn branch<'p>(&self, m: &mut Machine<'p>, op: Op) -> Result<Jump<'p>> {
        self.0(m, op)
    }
}

/// The model whose [`Eval::initial_value`] is this function.
pub struct Global(pub fn(&mut Machine, Op) -> Result<Datum>);

impl Eval for Global {
    fn initial_value(&self, m: &mut Machine, op: Op) -> Result<Datum> {
        self.0(m, op)
    }
}

/// Gives ops, by name, their semantics. Each group names the kind of model that its functions make.
///
/// ```
/// use tenbuf_interp::prelude::*;
///
/// semantics! {
///     Elementwise {
///         "toy.halve" => |op| op.floats(|[x]| x / 2.0),
///     }
///     Run {
///         "toy.reverse" => reverse,
///     }
/// }
///
/// fn reverse(m: &mut Machine, op: Op) -> Result {
///     let mut tensor = m.take_tensor(op.operand(m.ir, 0))?;
///     tensor.elements_mut().reverse();
///     m.finish(tensor)
/// }
/// ```
#[macro_export]
macro_rules! semantics {
    ($($model:ident { $($($name:literal)|+ => $function:expr),* $(,)? })*) => {
        $($($crate::__ir::register_model!($crate::Eval: $crate::$model($function) => names &[$($name),+]);)*)*
    };
}

// A cast between types that are alike at run time, such as a tensor and one with an encoding, changes nothing.
semantics! {
    Run {
        "builtin.unrealized_conversion_cast" => |m, op| {
            let alike = |(from, to): (tenbuf_ir::Type, tenbuf_ir::Type)| {
                from.element() == to.element() && from.is_memref() == to.is_memref() && from.is_shape_compatible(to)
            };
            let (inputs, outputs) = (op.operand_types(m.ir), op.result_types(m.ir));
            if inputs.len() != outputs.len() || !inputs.zip(outputs).all(alike) {
                return Err(m.no_semantics());
            }
            let values = m.take_all(op.operands(m.ir))?;
            m.finish_all(values)
        },
    }
}
