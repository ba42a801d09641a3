//! How an op goes from tensors to buffers.
//!
//! A [`Bufferizable`] model states facts about its op and rewrites it. It never decides on a copy: the driver
//! in `tenbuf-bufferization` does, and serves models through [`Analysis`], [`BufferTypes`] and [`BufferRewriter`].

mod analysis;
mod dialect_types;
mod facts;
mod model;
mod options;
mod rewriter;
mod types;

pub use analysis::{Analysis, ResultSummary, Summary};
pub use dialect_types::{BufferLike, TensorLike, TypeModel};
pub use facts::{Access, Alias, Aliases, InPlace, Part, Relation, Resolution, Subset};
#[doc(hidden)]
pub use model::copies_to_hand_on;
pub use model::{Bufferizable, DestinationStyleModel};
pub use options::{BufferizeOptions, CopyOp, Heuristic, Layout};
pub use rewriter::{BufferRewriter, BufferServices};
pub use types::{BufferTypes, cast_buffer_type, dynamic_buffer_type, identity_buffer_type, join_buffer_types};

pub use crate::interfaces::{Mixed, Window};
pub use crate::{Ir, Op, Result, Type, Use, Value, register_model};
