//! `--slice-temporaries`: where to put loops over slices, and how many slices each takes.
//!
//! From the highest load down, each gets the best [group](super::group) around it, until one is reached that nothing
//! lowers. That is the *floor*. Each group then takes the fewest slices that keep it near the floor, since every slice
//! reads the group's whole inputs again.

use std::cmp::Reverse;

use tenbuf_ir::interfaces::Tensors;
use tenbuf_ir::{Block, Ir};

use super::Context;
use super::estimate::Estimate;
use super::graph::{Graph, inner_blocks};
use super::group::{Group, Search};
use super::slice_loop::SliceLoop;

/// Slices are counted up to here. A divisor that is larger is found only if it is the whole extent.
const MOST_SLICES: u64 = 1 << 16;

pub(super) fn run(ir: &mut Ir, cx: &Context) -> u64 {
    let blocks = cx.function.body(ir).blocks(ir);
    let plans: Vec<Plan> = blocks.map(|block| Plan::of(ir, cx, block, 0)).collect();
    let floor = plans.iter().map(|plan| plan.floor).max().unwrap_or(0);
    let target = cx.goal.enough.max(floor.saturating_add(floor / 100 * cx.goal.tolerance));
    tracing::trace!(floor, target, "planned slices");
    // Each loop is described before any is built, since the facts of the function do not survive that.
    let mut loops = Vec::new();
    plans.iter().for_each(|plan| plan.choose(ir, cx, target, &mut loops));
    let Some((tensors, slices)) = Tensors::builder().and_then(|it| Some((it, it.slices()?))) else { return 0 };
    for one in &loops {
        one.build(ir, tensors, slices);
    }
    loops.len() as u64
}

/// The least that one block could hold, and how.
struct Plan {
    graph: Graph,
    /// Each with the highest load among its ops today.
    groups: Vec<(Group, u64)>,
    /// The plans of the blocks inside its ops, each with what is held around it.
    inner: Vec<(Plan, u64)>,
    floor: u64,
}

impl Plan {
    fn of(ir: &Ir, cx: &Context, block: Block, depth: usize) -> Plan {
        let graph = Graph::of(ir, cx.usage, block);
        let estimate = Estimate::of_block(ir, cx, &graph, &graph.order());
        let mut is_taken = vec![false; graph.nodes.len()];
        let (mut groups, mut inner, mut floor) = (Vec::new(), Vec::new(), 0);
        for (place, node) in graph.nodes.iter().enumerate() {
            for block in inner_blocks(ir, node.op, depth + 1) {
                let (plan, around) = (Plan::of(ir, cx, block, depth + 1), estimate.load(place));
                floor = plan.floor.saturating_add(around).max(floor);
                is_taken[place] = true;
                inner.push((plan, around));
            }
        }

        let mut loads: Vec<(Reverse<u64>, usize)> =
            (0..is_taken.len()).map(|it| (Reverse(estimate.load(it)), it)).collect();
        loads.sort_unstable();
        for (Reverse(load), place) in loads {
            if is_taken[place] {
                continue;
            }
            if load <= floor.max(cx.goal.enough) {
                floor = floor.max(load);
                break;
            }
            let search = Search { ir, cx, graph: &graph, estimate: &estimate, is_taken: &is_taken };
            let Some(group) = search.best_at(place).filter(|group| group.peak(group.parts) < load) else {
                tracing::trace!(op = %crate::names::Located(ir, graph.nodes[place].op), load, "no slices lower this");
                floor = load;
                break;
            };
            let (first, last) = (group.first(), group.last());
            tracing::trace!(first, place, last, load, group.around, group.inside, group.before, group.parts, "a group");
            floor = floor.max(group.peak(group.parts));
            is_taken[first..=last].fill(true);
            groups.push((group, estimate.highest(first, last)));
        }
        Plan { graph, groups, inner, floor }
    }

    /// Adds the loops that it takes to hold no more than `target`.
    fn choose(&self, ir: &Ir, cx: &Context, target: u64, loops: &mut Vec<SliceLoop>) {
        for (group, _) in self.groups.iter().filter(|&&(_, load)| load > target) {
            let mut counts = (2..group.parts.min(MOST_SLICES)).filter(|&count| group.parts.is_multiple_of(count));
            let count = counts.find(|&count| group.peak(count) <= target).unwrap_or(group.parts);
            loops.push(SliceLoop::of(ir, cx, &self.graph, group, count));
        }
        for (plan, around) in &self.inner {
            plan.choose(ir, cx, target.saturating_sub(*around), loops);
        }
    }
}
