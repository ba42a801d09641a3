//! `--order-for-peak`: an op that frees as much as it makes runs as soon as it can, and one that only adds runs late.
//!
//! Ops change places only within their block, and:
//! - those that are not [movable](Node::is_movable) keep their order;
//! - an op that needs a check stays after the last op before it that may stop the program.
//!
//! So that no copy is added, an op that overwrites a tensor stays after the earlier readers of that. A new order is kept
//! only if its peak is lower.
//!
//! **Cost:** linear in the ops and their operands.

use smallvec::SmallVec;
use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::interfaces::Uniform;
use tenbuf_ir::{InsertPoint, Ir, Value};

use super::super::usage::is_empty;
use super::Context;
use super::estimate::Estimate;
use super::graph::{Graph, Node, all_blocks};
use crate::stops::{may_stop, needs_no_check};

type Places = SmallVec<[usize; 3]>;

/// Which ops wait until another needs them.
#[derive(Clone, Copy)]
enum Laziness {
    /// Those that need no temporary, and so lose nothing by it.
    Sources,
    All,
}

pub(super) fn run(ir: &mut Ir, cx: &Context) -> u64 {
    let mut reordered = 0;
    for block in all_blocks(ir, cx) {
        let graph = Graph::of(ir, cx.usage, block);
        let estimate = Estimate::of_block(ir, cx, &graph, &graph.order());
        if estimate.peak() <= cx.goal.enough {
            continue;
        }
        let constraints = Constraints::of(ir, cx, &graph, &estimate);
        let orders = [Laziness::Sources, Laziness::All].map(|laziness| Scheduler::new(&constraints).run(laziness));
        let judged = orders.into_iter().map(|order| (Estimate::of_block(ir, cx, &graph, &order).peak(), order));
        let Some((peak, order)) = judged.min_by_key(|&(peak, _)| peak).filter(|&(peak, _)| peak < estimate.peak())
        else {
            continue;
        };
        tracing::trace!(before = estimate.peak(), after = peak, "reordered");
        for place in order {
            ir.place(graph.nodes[place].op, InsertPoint::End(block));
        }
        reordered += 1;
    }
    reordered
}

/// What one op needs and costs.
#[derive(Default)]
struct Task {
    /// The ops that must run before it, in their old order.
    needs: Places,
    /// The ops that need it.
    followers: Places,
    /// The temporaries that it reads, as indices of [`Constraints::temporaries`].
    reads: Places,
    made_bytes: u64,
    is_movable: bool,
    /// Whether it can be made at any time, from nothing or at no cost: a constant, an empty tensor, a view of an argument.
    is_trivial: bool,
    /// Whether it is movable, and needs only such ops and tensors that are not temporaries.
    is_source: bool,
}

struct Temporary {
    bytes: u64,
    maker: usize,
    readers: Vec<usize>,
}

struct Constraints {
    tasks: Vec<Task>,
    temporaries: Vec<Temporary>,
}

impl Constraints {
    fn of(ir: &Ir, cx: &Context, graph: &Graph, estimate: &Estimate) -> Constraints {
        let mut all = Constraints { tasks: Vec::new(), temporaries: Vec::new() };
        let mut numbers = HashMap::<Value, usize>::new();
        // The readers of each base since it was last overwritten.
        let mut readers = HashMap::<Value, Vec<usize>>::new();
        let (mut last_fixed, mut last_stop) = (None, None);
        for (place, node) in graph.nodes.iter().enumerate() {
            let mut task = Task { is_movable: node.is_movable, ..Task::default() };
            task.needs.extend(node.operands.iter().filter_map(|operand| graph.maker(ir, operand.value)));
            if !node.is_movable {
                task.needs.extend(last_fixed.replace(place));
                last_stop = may_stop(ir, node.op).then_some(place).or(last_stop);
            } else if last_stop.is_some() && !needs_no_check(ir, node.op) {
                task.needs.extend(last_stop);
            }
            for operand in node.tensors().filter(|operand| !is_empty(ir, operand.base)) {
                let earlier = readers.entry(operand.base).or_default();
                if operand.is_taken || estimate.overwritten_at(operand.base) == Some(place) {
                    task.needs.extend(earlier.drain(..).filter(|&reader| reader != place));
                }
                earlier.push(place);
                task.reads.extend(numbers.get(&operand.base).copied());
            }
            for &result in node.op.results(ir) {
                let bytes = estimate.held(ir, cx, result);
                task.made_bytes = task.made_bytes.saturating_add(bytes);
                if bytes > 0 {
                    numbers.insert(result, all.temporaries.len());
                    all.temporaries.push(Temporary { bytes, maker: place, readers: Vec::new() });
                }
            }
            all.add(task, makes_nothing_new(ir, node));
        }
        all
    }

    fn add(&mut self, mut task: Task, makes_nothing_new: bool) {
        let place = self.tasks.len();
        for list in [&mut task.needs, &mut task.reads] {
            list.sort_unstable();
            list.dedup();
        }
        let needed = || task.needs.iter().map(|&need| &self.tasks[need]);
        let is_free = makes_nothing_new || (task.made_bytes == 0 && task.reads.is_empty());
        let is_trivial = task.is_movable && is_free && needed().all(|need| need.is_trivial);
        let is_source =
            task.is_movable && needed().all(|need| need.is_source || !need.is_movable && need.made_bytes == 0);
        task.needs.iter().for_each(|&need| self.tasks[need].followers.push(place));
        task.reads.iter().for_each(|&read| self.temporaries[read].readers.push(place));
        self.tasks.push(Task { is_trivial, is_source, ..task });
    }
}

/// Whether `node` gives no tensor with more in it than one element.
fn makes_nothing_new(ir: &Ir, node: &Node) -> bool {
    let is_uniform = node.op.model::<dyn Uniform>(ir).is_some_and(|model| model.element(ir, node.op).is_some());
    is_uniform || node.tensors().next().is_none()
}

struct Scheduler<'a> {
    all: &'a Constraints,
    order: Vec<usize>,
    is_done: Vec<bool>,
    /// For each op, how many of those that it needs have yet to run and are not trivial.
    waiting: Vec<usize>,
    /// For each temporary, how many of its readers have yet to run.
    unread: Vec<usize>,
    /// The ops that may have become worth running.
    candidates: Vec<usize>,
}

impl<'a> Scheduler<'a> {
    fn new(all: &'a Constraints) -> Self {
        let waiting = |task: &Task| task.needs.iter().filter(|&&need| !all.tasks[need].is_trivial).count();
        Scheduler {
            all,
            order: Vec::new(),
            is_done: vec![false; all.tasks.len()],
            waiting: all.tasks.iter().map(waiting).collect(),
            unread: all.temporaries.iter().map(|temporary| temporary.readers.len()).collect(),
            candidates: Vec::new(),
        }
    }

    fn run(mut self, laziness: Laziness) -> Vec<usize> {
        let last = self.all.tasks.len() - 1;
        for (place, task) in self.all.tasks[..last].iter().enumerate() {
            let is_lazy = match laziness {
                Laziness::Sources => task.is_source,
                Laziness::All => task.is_movable,
            };
            // Nothing would ask for an op without followers, and the terminator must stay the last.
            if !is_lazy || task.followers.is_empty() {
                self.demand(place);
            }
        }
        self.demand(last);
        self.order
    }

    /// Runs the op at `goal` after all that it needs, and each other op as soon as that frees memory.
    fn demand(&mut self, goal: usize) {
        // Each op with how many of its needs have been seen to.
        let mut pending = vec![(goal, 0)];
        while let Some((place, seen)) = pending.pop() {
            if self.is_done[place] {
                continue;
            }
            match self.all.tasks[place].needs.get(seen) {
                Some(&need) => pending.extend([(place, seen + 1), (need, 0)]),
                None => self.finish(place),
            }
            while let Some(candidate) = self.candidates.pop() {
                pending.extend(self.frees_memory(candidate).then_some((candidate, 0)));
            }
        }
    }

    fn finish(&mut self, place: usize) {
        let task = &self.all.tasks[place];
        self.is_done[place] = true;
        self.order.push(place);
        for &follower in task.followers.iter().filter(|_| !task.is_trivial) {
            self.waiting[follower] -= 1;
            self.candidates.extend((self.waiting[follower] == 0).then_some(follower));
        }
        for &read in &task.reads {
            self.unread[read] -= 1;
            if self.unread[read] == 1 {
                self.candidates.extend(self.all.temporaries[read].readers.iter().filter(|&&it| !self.is_done[it]));
            }
        }
    }

    /// Whether the op at `place` could run now, and would leave no more memory held than there is.
    fn frees_memory(&self, place: usize) -> bool {
        let task = &self.all.tasks[place];
        if self.is_done[place] || !task.is_movable || self.waiting[place] > 0 {
            return false;
        }
        // What a trivial op has yet to make is not there to be freed.
        let is_freed = |&&read: &&usize| self.unread[read] == 1 && self.is_done[self.all.temporaries[read].maker];
        let freed = task.reads.iter().filter(is_freed).map(|&read| self.all.temporaries[read].bytes);
        task.made_bytes <= freed.fold(0, u64::saturating_add)
    }
}
