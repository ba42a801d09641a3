//! MLIR's `async` dialect: tasks, their tokens and values, groups, and the ops that wait for them.
//!
//! A buffer that a task uses is in use until the task is awaited. The dialect's functions, coroutines and most of its
//! runtime ops have the generic form only.

mod bufferize;
#[cfg(feature = "eval")]
mod eval;
mod ops;
mod types;

pub use ops::{AddToGroup, Await, AwaitAll, CreateGroup, Execute, RuntimeCreate, RuntimeSetAvailable, Yield};
pub use types::{group_type, payload, token_type, value_type};
