//! The passes of `minimize-peak`, which restructure a computation on tensors so that it needs less memory at once.
//!
//! Each asks an [estimate](estimate) of the memory, and acts only where that is above what it was told is enough.
//!
//! **Invariant:** every element is computed by the same scalar ops, on the same values and in the same order, as before.

mod estimate;
mod fuse;
mod graph;
mod group;
mod order;
mod slice;
mod slice_loop;

use tenbuf_ir::interfaces::Function;
use tenbuf_ir::pass::{OptionDef, Pass, PassContext, PassDef, PassOptions, Pipeline};
use tenbuf_ir::{DataLayout, Ir, Op, Result, register_pass};

use super::usage::Usage;
use crate::analysis::has_tensors;
use crate::exposure::Exposure;

/// A peak that fits the first cache of most processors. Below it, a loop over slices costs more than it saves.
const SMALL_PEAK: u64 = 32 << 10;
const TOLERANCE: u64 = 10;

/// What the passes aim for.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    /// A peak of this many bytes is left alone.
    pub enough: u64,
    /// By how many percent the peak may stay above the least, for the sake of fewer slices.
    pub tolerance: u64,
    /// Whether the results of public functions will lie in their callers' memory, and so cost nothing here.
    pub caller_outputs: bool,
}

impl Goal {
    /// The least peak that is worth its slices.
    pub fn least(caller_outputs: bool) -> Self {
        Goal { enough: SMALL_PEAK, tolerance: TOLERANCE, caller_outputs }
    }

    /// The passes, in their order. Fusion and ordering are free at run time, so they go first.
    pub fn steps(self) -> Pipeline {
        self.only(&[FUSE, ORDER, SLICE])
    }

    pub fn steps_without_slices(self) -> Pipeline {
        self.only(&[FUSE, ORDER])
    }

    fn only(self, chosen: &[Step]) -> Pipeline {
        let mut steps = Pipeline::new();
        for &step in chosen {
            steps.push_pass(step.name, Restructure { step, goal: self });
        }
        steps
    }
}

/// What a pass knows of the function that it works on.
struct Context<'a> {
    usage: &'a Usage,
    function: Function,
    layout: DataLayout,
    goal: Goal,
}

#[derive(Clone, Copy)]
struct Step {
    name: &'static str,
    /// What its changes are counted as.
    counter: &'static str,
    run: fn(&mut Ir, &Context) -> u64,
}

const FUSE: Step = Step { name: "fuse-elementwise-producers", counter: "fused", run: fuse::run };
const ORDER: Step = Step { name: "order-for-peak", counter: "blocks reordered", run: order::run };
const SLICE: Step = Step { name: "slice-temporaries", counter: "loops", run: slice::run };

struct Restructure {
    step: Step,
    goal: Goal,
}

impl Pass for Restructure {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let mut usage = None;
        for function in Function::definitions(ir, roots) {
            let layout = DataLayout::at(ir, function.0);
            let made = function.0.walk(ir).flat_map(|op| op.result_types(ir)).filter(|ty| ty.is_tensor());
            let total = made.map(|ty| estimate::bytes(layout, ty)).fold(0, u64::saturating_add);
            if total > self.goal.enough && function.0.walk(ir).any(|op| has_tensors(ir, op)) {
                let usage = usage.get_or_insert_with(|| Usage::new(Exposure::of(ir)));
                usage.survey(ir, function.0);
                let context = Context { usage, function, layout, goal: self.goal };
                cx.count(self.step.counter, (self.step.run)(ir, &context));
            }
        }
        Ok(())
    }
}

const OPTIONS: &[OptionDef] = &[
    OptionDef::unsigned("enough", SMALL_PEAK, "Leave a peak of this many bytes alone"),
    OptionDef::flag("caller-outputs", false, "Count no memory for the results of public functions"),
];

fn create(step: Step, options: &PassOptions) -> Result<Box<dyn Pass>, String> {
    let goal = Goal { enough: options.unsigned("enough"), ..Goal::least(options.flag("caller-outputs")) };
    Ok(Box::new(Restructure { step, goal }))
}

register_pass!(
    PassDef::new(FUSE.name, "Compute a large elementwise tensor inside the op that reads it", |it| create(FUSE, it))
        .with_options(OPTIONS)
);

register_pass!(
    PassDef::new(ORDER.name, "Order independent tensor ops for the lowest peak", |it| create(ORDER, it))
        .with_options(OPTIONS)
);

register_pass!(
    PassDef::new(SLICE.name, "Run the ops around a large temporary in a loop over slices", |it| create(SLICE, it))
        .with_options(OPTIONS)
);
