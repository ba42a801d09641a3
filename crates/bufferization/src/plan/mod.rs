//! `--plan-memory`: fewer and shorter allocations, for memref code that frees its buffers.
//!
//! Each function is planned after those that it calls, in four steps that each start from fresh
//! [`Lifetimes`]: [`tighten`] allocates at the first use and frees at the last, [`arena`] packs static buffers,
//! [`reuse`] hands a dead buffer to the next of its size, and [`hoist`] moves what is left out of loops.
//! [`holds`] says how much memory is held where, so that no step raises the peak.
//!
//! **Cost:** O(n log² n), plus a search whose budget is a constant per buffer.

mod arena;
mod bounded;
mod dynamic;
mod hoist;
mod holds;
mod pack;
mod pool;
mod reuse;
mod site;
mod skyline;
mod stack;
mod tighten;

use hashbrown::HashSet;
use tenbuf_buffers::{Calls, Lifetimes};
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef};
use tenbuf_ir::{Ir, Op, Result, register_pass};

use self::arena::Tolerances;
use self::holds::Peaks;
pub(crate) use self::pack::Packer;
pub(crate) use self::pool::{Layout, Member, Obstacle, Placer, by_space};

pub(crate) const PEAK_TOLERANCE: u64 = 3;
pub(crate) const ARENAS: OptionDef = OptionDef::flag("arenas", true, "Pack buffers into arenas, with `memref.view`");
pub(crate) const TOLERANCE: OptionDef =
    OptionDef::unsigned("peak-tolerance", PEAK_TOLERANCE, "By how many percent an arena may raise a function's peak");

pub(crate) const UNCUT_HELP: &str = "The same for one arena that takes the place of more than three allocations";

struct PlanMemory {
    arenas: bool,
    tolerances: Tolerances,
}

impl Pass for PlanMemory {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let mut lifetimes = Lifetimes::default();
        let calls = Calls::new(ir, &mut lifetimes);
        let wanted: HashSet<_> = Function::definitions(ir, roots).into_iter().collect();
        let mut peaks = Peaks::new(&calls);
        let mut packer = Packer::default();
        for &function in calls.callees_first() {
            lifetimes.trace(ir, function, &calls);
            if wanted.contains(&function) && !lifetimes.allocations.is_empty() {
                let mut step = |name, run: &mut dyn FnMut(&mut Ir, &Lifetimes) -> u64| {
                    let changes = run(ir, &lifetimes);
                    cx.count(name, changes);
                    if changes > 0 {
                        lifetimes.trace(ir, function, &calls);
                    }
                };
                step("moved", &mut tighten::tighten);
                if self.arenas {
                    step("packed", &mut |ir, it| arena::pack(ir, it, &peaks, &mut packer, self.tolerances));
                }
                step("reused", &mut |ir, it| reuse::reuse(ir, it, &peaks));
                step("hoisted", &mut |ir, it| hoist::hoist(ir, it, &peaks));
            }
            peaks.record(ir, function, &lifetimes);
        }
        Ok(())
    }
}

register_pass!(
    PassDef::new("plan-memory", "Shorten lifetimes, reuse buffers, and pack static ones into arenas", |options| {
        let tolerances =
            Tolerances { any: options.unsigned(TOLERANCE.name), uncut: options.unsigned("uncut-tolerance") };
        Ok(Box::new(PlanMemory { arenas: options.flag(ARENAS.name), tolerances }))
    })
    .with_options(&[ARENAS, TOLERANCE, OptionDef::unsigned("uncut-tolerance", 0, UNCUT_HELP)])
);

register_pass!(
    PassDef::new(
        "pool-dynamic-buffers",
        "Put temporaries of dynamic size, and those that loops hand on, in an arena",
        |it| { Ok(Box::new(dynamic::PoolDynamicBuffers { tolerance: it.unsigned(TOLERANCE.name) })) }
    )
    .with_options(&[TOLERANCE])
);

register_pass!(PassDef::new("bound-loop-allocations", "Give a tile's temporary a buffer of static size", |_| {
    Ok(Box::new(bounded::BoundLoopAllocations))
}));
