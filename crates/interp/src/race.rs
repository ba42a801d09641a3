//! Races between the iterations of parallel loops, which run one after another.
//!
//! A clock ticks as each iteration starts. An earlier access is concurrent with the present one if it happened in an
//! earlier iteration of a parallel loop that is still running.
//!
//! **Cost:** one write and one read are remembered per element, and only for memory that a parallel loop touches.

use tenbuf_ir::Op;

#[derive(Default)]
pub(crate) struct Clock {
    now: u64,
    /// For each running parallel loop, when it began and when its present iteration did.
    loops: Vec<(u64, u64)>,
}

impl Clock {
    pub(crate) fn is_parallel(&self) -> bool {
        !self.loops.is_empty()
    }

    pub(crate) fn enter(&mut self) {
        self.loops.push((self.now + 1, self.now + 1));
    }

    pub(crate) fn next_iteration(&mut self) {
        self.now += 1;
        if let Some((_, iteration)) = self.loops.last_mut() {
            *iteration = self.now;
        }
    }

    pub(crate) fn leave(&mut self) {
        self.loops.pop();
    }

    fn concurrent(&self, access: Option<Access>) -> Option<Op> {
        let Access { time, op } = access?;
        self.loops.iter().any(|&(start, iteration)| (start..iteration).contains(&time)).then_some(op)
    }
}

#[derive(Clone, Copy)]
struct Access {
    time: u64,
    op: Op,
}

/// The accesses to one element that a later one could race with.
#[derive(Clone, Copy, Default)]
pub(crate) struct History {
    write: Option<Access>,
    read: Option<Access>,
}

impl History {
    /// Records an access by `op`. Returns the op that it races with, if any, and what that did.
    pub(crate) fn record(&mut self, clock: &Clock, op: Op, writes: bool) -> Option<(Op, &'static str)> {
        if let Some(writer) = clock.concurrent(self.write) {
            return Some((writer, "writes"));
        }
        let access = Some(Access { time: clock.now, op });
        match (clock.concurrent(self.read), writes) {
            (Some(reader), true) => return Some((reader, "reads")),
            // The older read races with all that this one would, and with the rest of this iteration too.
            (Some(_), false) => {}
            (None, true) => self.write = access,
            (None, false) => self.read = access,
        }
        None
    }
}
