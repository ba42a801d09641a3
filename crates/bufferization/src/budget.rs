//! `minimize-peak` and `memory-budget`: how much of the restructuring a module gets.
//!
//! The passes act on an estimate. So each choice is tried on a copy, through the rest of the pipeline, and measured as the
//! report would measure it.
//!
//! **Cost:** up to six runs of the rest of the pipeline.

use tenbuf_ir::pass::{Pass, PassContext, Pipeline};
use tenbuf_ir::{Budget, Diagnostic, Ir, Op, Result};

use crate::footprint::{Need, example_peaks, greatest_need};
use crate::tensor_passes::Goal;

/// The percentages of the budget that are aimed for, in turn. What the estimate leaves out is mostly a few percent.
const AIMS: [u64; 4] = [100, 90, 75, 50];

/// In a larger module, `minimize-peak` trusts the estimate. The largest exported models have fewer ops.
const TRIED_OPS: Budget = Budget::new("ops of a module whose restructuring is tried out", 50_000);

/// What `first` and then `rest` would make of `ir`.
fn trial(ir: &Ir, roots: &[Op], [first, rest]: [&Pipeline; 2], cx: &PassContext) -> Result<Ir> {
    let (mut copy, mut own_cx) = (ir.clone(), PassContext::new());
    own_cx.allow_threads(cx.threads_allowed());
    first.run(&mut copy, roots, &mut own_cx)?;
    rest.run(&mut copy, roots, &mut own_cx)?;
    Ok(copy)
}

/// Runs as few of the passes as give the lowest peak.
pub(crate) struct MinimizePeak {
    pub goal: Goal,
    /// The steps that follow this one.
    pub rest: Pipeline,
}

impl MinimizePeak {
    pub const NAME: &str = "minimize-peak";
}

impl Pass for MinimizePeak {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let choices = [Pipeline::new(), self.goal.steps_without_slices(), self.goal.steps()];
        let is_small = ir.root().walk(ir).nth(TRIED_OPS.limit()).is_none();
        // An error is left for the real run to report.
        let peak = |choice| example_peaks(&trial(ir, roots, [choice, &self.rest], cx).ok()?);
        let peaks: Option<Vec<u64>> = is_small.then(|| choices.iter().map(peak).collect()).flatten();
        let best = peaks.and_then(|peaks| (0..peaks.len()).min_by_key(|&choice| peaks[choice]));
        choices[best.unwrap_or(choices.len() - 1)].run(ir, roots, cx)
    }
}

/// Restructures just enough for each public function to need no more than so many bytes.
pub(crate) struct FitBudget {
    pub bytes: u64,
    pub may_restructure: bool,
    pub caller_outputs: bool,
    /// The steps that follow this one.
    pub rest: Pipeline,
}

impl FitBudget {
    pub const NAME: &str = "fit-memory-budget";

    /// From no change at all to all that there is.
    fn attempts(&self) -> Vec<Pipeline> {
        let least = Goal::least(self.caller_outputs);
        let aim = |percent: u64| Goal { enough: self.bytes / 100 * percent, tolerance: 0, ..least };
        let goals = AIMS.map(aim).into_iter().chain([least]).filter(|_| self.may_restructure);
        [Pipeline::new()].into_iter().chain(goals.map(Goal::steps)).collect()
    }

    fn refusal(&self, least: &Need) -> Diagnostic {
        let Need { function, loc, bytes, .. } = least;
        let message = format!(
            "@{function} does not fit memory-budget={}: the least that was reached is {bytes} bytes",
            self.bytes
        );
        let holders = least.holders.iter();
        let error = holders.fold(Diagnostic::error(*loc, message), |error, (loc, bytes)| {
            error.note(*loc, format!("this op's buffer holds {bytes} bytes of that"))
        });
        error.help(
            "`outputs=caller` and donation take the results out of that figure; `--memory-report` shows all of it",
        )
    }
}

impl Pass for FitBudget {
    fn run(&self, ir: &mut Ir, roots: &[Op], cx: &mut PassContext) -> Result<()> {
        let mut least: Option<Need> = None;
        for attempt in self.attempts() {
            let outcome = trial(ir, roots, [&attempt, &self.rest], cx)?;
            match greatest_need(&outcome, roots)?.filter(|need| need.bytes > self.bytes) {
                None => return attempt.run(ir, roots, cx),
                Some(need) => least = least.into_iter().chain([need]).min_by_key(|need| need.bytes),
            }
        }
        Err(self.refusal(&least.expect("there is an attempt")))
    }
}
