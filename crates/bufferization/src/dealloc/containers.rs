//! Which buffers may be stored in which others.
//!
//! A buffer that is loaded from memory may be any, so the block that owns an allocation compares it with each loaded
//! buffer that the block hands on. What it cannot see is a load that comes after its end. So a buffer may be stored only
//! in a *confined* container: one that is allocated in that block or inside it, and that no value names once its own
//! block has ended.

use hashbrown::HashSet;
use tenbuf_buffers::{Buffer, Facts, Handling, Kind, Origins, is_container};
use tenbuf_ir::decl::Trait;
use tenbuf_ir::{Block, Ir, Op, Value};

use super::shifts::shifted_buffers;

pub(super) struct Containers<'a> {
    origins: &'a Origins,
    /// The roots of the containers that may be in use after their blocks.
    escaping: HashSet<Buffer>,
    is_shifted: Option<Vec<bool>>,
}

impl<'a> Containers<'a> {
    pub fn new(ir: &Ir, origins: &'a Origins) -> Self {
        let mut escaping = HashSet::new();
        for buffer in origins.buffers() {
            let root = origins.root(buffer);
            // A select or a loop may give the container a name under which it is not followed.
            escaping.extend(origins.sources(buffer).map(|source| origins.root(source)).filter(|&it| it != root));
            let value = origins.value(buffer);
            let home = origins.value(root).block(ir);
            if is_container(value.ty(ir)) && value.users(ir).any(|user| lets_escape(ir, user, value, home)) {
                escaping.insert(root);
            }
        }
        Containers { origins, escaping, is_shifted: shifted_buffers(ir, origins) }
    }

    /// Whether nothing can be loaded from `container` once the block of `root` has ended.
    pub fn is_outlived_by(&self, ir: &Ir, container: Value, root: Buffer) -> bool {
        let origins = self.origins;
        let Some(container) = origins.root_of(container) else { return false };
        let is_allocated_here = matches!(origins.kind(container), Kind::Heap | Kind::Unmanaged);
        let allocation = origins.value(container).owner(ir);
        let is_inside =
            is_within(ir, allocation, origins.value(root).block(ir)) || origins.kind(root) == Kind::Argument;
        is_allocated_here && is_inside && !self.escaping.contains(&container)
    }

    /// Whether `buffer` can be stored in `container`, and still be freed at the right time.
    pub fn can_hold(&self, ir: &Ir, container: Value, buffer: Value) -> bool {
        let Some(buffer) = self.origins.buffer(buffer) else { return true };
        // A shifted view that is loaded again would not be recognised by its address.
        let is_shifted = self.is_shifted.as_ref().is_some_and(|is_shifted| is_shifted[buffer]);
        !is_shifted && self.is_outlived_by(ir, container, self.origins.root(buffer))
    }
}

fn is_within(ir: &Ir, op: Op, block: Option<Block>) -> bool {
    op.ancestors(ir).any(|outer| outer.block(ir) == block)
}

/// Whether `user` is outside `home`, or may make the buffers in `container` reachable from there.
fn lets_escape(ir: &Ir, user: Op, container: Value, home: Option<Block>) -> bool {
    let is_kept = matches!(Facts::of(ir, user).handling(container), Handling::StoresIn(_) | Handling::Hides);
    is_kept || user.has(ir, Trait::Terminator) || !is_within(ir, user, home)
}
