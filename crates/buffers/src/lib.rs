//! What is true of memref code, said once. Deallocation, hoisting, planning and the memory report all ask here.
//!
//! [`Facts`] says what one op does to a buffer, from its interfaces alone. Two solvers build on that, since they answer
//! different questions:
//!
//! - [`Origins`] looks back: which allocation *must* this buffer be, and which *may* it be?
//! - [`Lifetimes`] looks ahead: until when may this allocation be in use, through views, selects, branches, loops and
//!   calls? A [`Timeline`] gives it positions, and [`Calls`] says what callees do.
//!
//! [`Profile`] adds lifetimes up to the memory that is held at each position, and finds the peak.
//!
//! **Invariant:** the answers describe the function as it was when it was traced. Ops keep their positions when they
//! move, and new ops have none.
//!
//! **Cost:** linear. No value keeps a set of aliases, which a chain of views or branches would make quadratic.

mod calls;
mod facts;
mod flow;
mod lifetimes;
mod origins;
mod peak;
mod size;
mod timeline;

pub use self::calls::Calls;
pub use self::facts::{Facts, Handling, Source, inner_regions, is_call, is_container, may_run_later};
pub use self::flow::{Allocation, Group, Reach, Storage};
pub use self::lifetimes::Lifetimes;
pub use self::origins::{Buffer, Kind, Kinds, Origins, reachable_blocks};
pub use self::peak::{Hold, Level, Load, Peak, Profile, steps};
pub use self::size::{allocated_bytes, fits_new_buffer};
pub use self::timeline::{Nesting, Node, Position, Span, Timeline};
