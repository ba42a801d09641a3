//! Random programs that are valid by construction, and checks of their bufferization.
//!
//! [`Programs`] is a `proptest` strategy, and a dialect's author adds statements with their own ops to it. The ops
//! need semantics (see [`tenbuf::interp::Eval`]), since [`check`] runs each program before and after.
//!
//! ```
//! use tenbuf_tests::{Programs, Scope, assert_bufferizes};
//!
//! fn negate(s: &mut Scope) {
//!     let input = s.any_tensor();
//!     let (dest, zero) = (s.destination(&input), s.value("arith.constant 0 : i32"));
//!     let ty = dest.ty();
//!     s.define(&dest, format!(
//!         "linalg.map ins({input} : {ty}) outs({dest} : {ty}) (%x: i32, %old: i32) {{
//!            %y = arith.subi {zero}, %x : i32
//!            linalg.yield %y : i32
//!          }}"
//!     ));
//! }
//!
//! assert_bufferizes(&Programs::standard().with("negate", 20, negate), 16);
//! ```

mod check;
mod pipelines;
mod programs;
mod scope;
mod statements;

pub use check::{assert_bufferizes, check, check_round_trip, for_all};
pub use pipelines::{Configuration, configurations, shuffled_configurations};
pub use programs::{Program, Programs, Statement};
pub use proptest;
pub use scope::{Scope, Tensor};
