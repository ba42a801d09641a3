//! Bounds on the work that a step may do before it settles for an answer that is safe but worse.

use std::cell::Cell;

thread_local! {
    static CAP: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// A named bound on work, which keeps a step from being quadratic.
///
/// **Invariant:** a step is right at every limit, zero included. A lower one may only cost copies, memory or
/// run-time checks. The property tests hold each step to that with [`Budget::capped`].
#[derive(Debug)]
pub struct Budget {
    name: &'static str,
    limit: usize,
}

impl Budget {
    /// A budget of `limit` units. Say beside it what a unit is, and why that many are enough.
    pub const fn new(name: &'static str, limit: usize) -> Self {
        Budget { name, limit }
    }

    /// What trace events and explanations call it.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// How many units may be spent.
    #[inline]
    pub fn limit(&self) -> usize {
        self.limit.min(CAP.get())
    }

    /// Runs `test` with no budget above `cap` on this thread. Work that a pass hands to other threads, as it does
    /// only for large modules, is not capped.
    pub fn capped<R>(cap: usize, test: impl FnOnce() -> R) -> R {
        struct Restore(usize);

        impl Drop for Restore {
            fn drop(&mut self) {
                CAP.set(self.0);
            }
        }

        let _restore = Restore(CAP.replace(cap));
        test()
    }
}

#[cfg(test)]
mod tests {
    use super::Budget;

    #[test]
    fn a_cap_lowers_limits_while_it_lasts() {
        const STEPS: Budget = Budget::new("steps", 8);
        assert_eq!(Budget::capped(0, || STEPS.limit()), 0);
        assert_eq!(Budget::capped(100, || STEPS.limit()), 8);
        assert_eq!(STEPS.limit(), 8);
    }
}
