//! Finds ops around a large temporary that can all run in slices of it.
//!
//! A *group* starts from the op that makes the temporary, and one axis of that op. It grows forwards through the users of
//! what it makes, and then backwards through the makers of what it reads. Its loop stands where its last op stood, so the
//! others run later than they did. That is right if:
//! - each is [movable](Node::is_movable);
//! - where one uses the result of another, both cut it in the same dimension;
//! - no other op uses such a result before the last of the group.
//!
//! To pay, a group writes only to tensors that it makes, and takes views only of those, since a reshape of a slice may be a
//! copy.
//!
//! **Cost:** a search looks at a bounded number of ops, and is followed by others only if it finds a group.

use smallvec::SmallVec;
use tenbuf_ir::hashbrown::{HashMap, HashSet};
use tenbuf_ir::interfaces::{Axis, Slicing};
use tenbuf_ir::{Budget, Ir, Value};

use super::super::usage::is_empty;
use super::Context;
use super::estimate::{Estimate, Fate};
use super::graph::{Graph, Node, Operand};
use crate::stops::has_total_body;

/// How many ops before and after the peak may be in a group: the early stages of a convolutional network, where a batch
/// has its largest tensors.
const REACH: Budget = Budget::new("ops around a peak that may run in slices", 512);
/// How many of the largest temporaries at a peak are tried, and how many ends for the group of each.
const TRIES: Budget = Budget::new("temporaries and ends that are tried for a group", 3);

/// A tensor of less than this fraction of the load is made whole, before the loop.
const SMALL_SHARE: u64 = 64;

#[derive(Clone)]
pub(super) struct Member {
    pub place: usize,
    pub axis: Axis,
}

pub(super) struct Group {
    /// In the order of the block.
    pub members: Vec<Member>,
    /// The number of slices must divide this.
    pub parts: u64,
    /// The bytes that are held throughout its loop.
    pub around: u64,
    /// The most bytes of its own temporaries, if there were one slice.
    pub inside: u64,
    /// The most that is held by the other ops between its first and last, which run before the loop.
    pub before: u64,
    /// Its results that take the place of a donated argument, slice by slice, each with that argument.
    pub donors: HashMap<Value, Value>,
}

impl Group {
    pub fn first(&self) -> usize {
        self.members[0].place
    }

    pub fn last(&self) -> usize {
        self.members[self.members.len() - 1].place
    }

    pub fn peak(&self, slices: u64) -> u64 {
        self.before.max(self.around.saturating_add(self.inside / slices))
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

pub(super) struct Search<'a> {
    pub ir: &'a Ir,
    pub cx: &'a Context<'a>,
    pub graph: &'a Graph,
    pub estimate: &'a Estimate,
    /// The places that lie between the first and last op of another group.
    pub is_taken: &'a [bool],
}

impl Search<'_> {
    /// The group around the op at `peak` that can get by with the least memory.
    pub fn best_at(&self, peak: usize) -> Option<Group> {
        let mut groups = Vec::new();
        for seed in self.largest_at(peak) {
            for axis in self.axes(&self.graph.nodes[seed]).into_iter().filter(|axis| !axis.accumulates()) {
                let users = self.grow_forwards(Member { place: seed, axis }, peak);
                let grown = self.ends(&users, peak).into_iter().filter_map(|end| self.grow_backwards(&users[..=end]));
                groups.extend(grown.filter_map(|(members, inputs)| self.weigh(members, inputs)));
            }
        }
        groups.into_iter().min_by_key(|group| (group.peak(group.parts), group.members.len()))
    }

    /// The places of the ops that make the largest temporaries that are held at `peak`.
    fn largest_at(&self, peak: usize) -> Vec<usize> {
        let near = (0..=peak).rev().take(REACH.limit()).take_while(|&place| !self.is_taken[place]);
        let held = |place: usize| {
            let results = self.graph.nodes[place].op.results(self.ir).iter();
            let live = results.filter(|&&result| self.estimate.last_read(result) >= peak);
            live.map(|&result| self.estimate.held(self.ir, self.cx, result)).max().unwrap_or(0)
        };
        let mut makers: Vec<(u64, usize)> = near.map(|place| (held(place), place)).filter(|it| it.0 > 0).collect();
        makers.sort_unstable_by(|a, b| b.cmp(a));
        makers.into_iter().take(TRIES.limit()).map(|(_, place)| place).collect()
    }

    fn axes(&self, node: &Node) -> Vec<Axis> {
        // A body that checks its indices or divides is left as the program has it, so that a proof finds those checks again.
        let model =
            node.op.model::<dyn Slicing>(self.ir).filter(|_| node.is_movable && has_total_body(self.ir, node.op));
        let mut axes = model.map(|model| model.axes(self.ir, node.op)).unwrap_or_default();
        axes.retain(|axis| axis.parts > 1);
        axes
    }

    fn is_view(&self, node: &Node) -> bool {
        node.op.results(self.ir).iter().any(|&result| self.cx.usage.base(result) != result)
    }

    /// `seed`, and the users of the results of those before, up to the first that cannot run in their slices.
    fn grow_forwards(&self, seed: Member, peak: usize) -> Vec<Member> {
        let mut cuts = HashMap::<Value, Option<usize>>::new();
        let (mut parts, mut members) = (seed.axis.parts, Vec::new());
        let places = seed.place..self.graph.nodes.len().min(peak.saturating_add(REACH.limit()));
        for place in places.take_while(|&place| !self.is_taken[place]) {
            let node = &self.graph.nodes[place];
            let sliced = || node.operands.iter().filter_map(|operand| Some((operand, *cuts.get(&operand.value)?)));
            let fits = |axis: &Axis| {
                gcd(parts, axis.parts) > 1
                    && sliced().all(|(operand, cut)| cut.is_some() && cut_of(axis, operand) == cut)
            };
            let axis = match place == seed.place {
                true => Some(seed.axis.clone()),
                false if sliced().next().is_none() => continue,
                false => self.axes(node).into_iter().find(fits),
            };
            let Some(axis) = axis else { break };
            parts = gcd(parts, axis.parts);
            cuts.extend(node.op.results(self.ir).iter().copied().zip(axis.results.iter().copied()));
            members.push(Member { place, axis });
        }
        members
    }

    /// The indices of the `members` after which the least is held.
    fn ends(&self, members: &[Member], peak: usize) -> Vec<usize> {
        let can_end = |member: &Member| member.place >= peak && !self.is_view(&self.graph.nodes[member.place]);
        let mut ends: Vec<usize> = (0..members.len()).filter(|&index| can_end(&members[index])).collect();
        let held = |index: &usize| self.estimate.held_after(members[*index].place);
        ends.sort_by_key(held);
        ends.dedup_by_key(|index| held(index));
        ends.truncate(TRIES.limit());
        ends
    }

    /// `users`, and as many of the ops that only they need as leaves the least to be held for their inputs; and that amount.
    fn grow_backwards(&self, users: &[Member]) -> Option<(Vec<Member>, u64)> {
        let (seed, last) = (users[0].place, users[users.len() - 1].place);
        let parts = users.iter().fold(0, |parts, member| gcd(parts, member.axis.parts));
        let mut growth =
            Growth { search: self, last, parts, inputs: HashMap::new(), bases: HashSet::new(), bytes: 0, owed: 0 };
        let (mut users, mut members) = (users.iter().rev().peekable(), Vec::new());
        let mut best: Option<(u64, usize)> = None;
        for place in (seed.saturating_sub(REACH.limit())..=last).rev().take_while(|&place| !self.is_taken[place]) {
            let node = &self.graph.nodes[place];
            let known = users.next_if(|user| user.place == place).map(|user| user.axis.clone());
            let Some(axis) = known.or_else(|| growth.axis_for(node).filter(|_| growth.wants(node, seed))) else {
                continue;
            };
            growth.add(node, &axis);
            members.push(Member { place, axis });
            if place <= seed && growth.owed == 0 && best.is_none_or(|(least, _)| growth.bytes < least) {
                best = Some((growth.bytes, members.len()));
            }
        }
        let (bytes, count) = best?;
        members.truncate(count);
        members.reverse();
        Some((members, bytes))
    }

    /// The group of `members`, whose loop holds `inputs` bytes that were free after their last.
    fn weigh(&self, members: Vec<Member>, inputs: u64) -> Option<Group> {
        let (ir, graph) = (self.ir, self.graph);
        let places: Vec<usize> = members.iter().map(|member| member.place).collect();
        let (first, last) = (places[0], places[places.len() - 1]);
        let is_member = |place: usize| places.binary_search(&place).is_ok();
        let is_output = |value: Value| value.users(ir).any(|user| !graph.place(user).is_some_and(is_member));
        let (mut outputs, mut read) = (HashSet::new(), HashSet::new());
        let mut donors = HashMap::new();
        for member in &members {
            let node = &graph.nodes[member.place];
            for (&result, &cut) in
                node.op.results(ir).iter().zip(&member.axis.results).filter(|(result, _)| is_output(**result))
            {
                let is_done_with = |&donor: &Value| self.estimate.last_read(donor) <= last;
                if let Some(donor) = self.estimate.donor_of(self.cx.usage.base(result)).filter(is_done_with) {
                    self.can_replace(&members, donor, result, cut).then_some(())?;
                    donors.insert(result, donor);
                }
                // The loop needs the sizes of its outputs before it starts.
                sized_like(ir, self.cx, result)?;
                outputs.insert(self.cx.usage.base(result));
            }
            read.extend(node.tensors().map(|operand| operand.base));
        }
        let others: Vec<usize> = (first..last).filter(|&place| !is_member(place)).collect();
        let mut written = others.iter().flat_map(|&place| graph.nodes[place].tensors()).filter(|it| it.is_taken);
        if written.any(|operand| read.contains(&operand.base) && !is_empty(ir, operand.base)) {
            return None;
        }

        let of_member = |base| if outputs.contains(&base) { Fate::IsGiven } else { Fate::Dies };
        let of_other =
            |base| if read.contains(&base) || self.estimate.last_read(base) > last { Fate::Stays } else { Fate::Dies };
        let at_start = first.checked_sub(1).map_or(0, |place| self.estimate.held_after(place));
        Some(Group {
            parts: members.iter().fold(0, |parts, member| gcd(parts, member.axis.parts)),
            around: self.estimate.held_after(last).saturating_add(inputs),
            inside: Estimate::of_part(ir, self.cx, graph, &places, &of_member).peak(),
            before: at_start.saturating_add(Estimate::of_part(ir, self.cx, graph, &others, &of_other).peak()),
            members,
            donors,
        })
    }

    /// Whether each slice of `result`, which is cut in this dimension, can overwrite that of `donor`.
    fn can_replace(&self, members: &[Member], donor: Value, result: Value, cut: Option<usize>) -> bool {
        let reads_only_its_slice = |member: &Member| {
            let mut reads = self.graph.nodes[member.place].tensors().filter(|operand| operand.base == donor);
            reads.all(|operand| operand.value == donor && cut_of(&member.axis, operand) == cut)
        };
        cut.is_some() && donor.ty(self.ir) == result.ty(self.ir) && members.iter().all(reads_only_its_slice)
    }
}

/// A tensor that has the sizes of `result` and needs no op of its group: `result` itself if its type gives them.
pub(super) fn sized_like(ir: &Ir, cx: &Context, result: Value) -> Option<Value> {
    let origin = cx.usage.origin(result);
    let is_alike = is_empty(ir, origin) && origin.ty(ir) == result.ty(ir) && !cx.usage.is_reshaped(result);
    if result.ty(ir).has_static_shape() { Some(result) } else { is_alike.then_some(origin) }
}

fn cut_of(axis: &Axis, operand: &Operand) -> Option<usize> {
    axis.operands[operand.position?]
}

/// How the ops that have joined a group use a tensor that none of them makes.
struct Input {
    /// The dimension in which they all cut it.
    cut: Option<usize>,
    uses: usize,
    /// Whether its maker has to join.
    is_owed: bool,
}

/// A group as it grows backwards.
struct Growth<'a> {
    search: &'a Search<'a>,
    last: usize,
    parts: u64,
    inputs: HashMap<Value, Input>,
    /// The bases of the inputs that would be free after the last op, and their bytes.
    bases: HashSet<Value>,
    bytes: u64,
    /// How many inputs have a maker that has to join.
    owed: usize,
}

impl Growth<'_> {
    /// Whether `node` has to join, or makes or reads enough to matter beside the op at `seed`. A view of a weight does not.
    fn wants(&self, node: &Node, seed: usize) -> bool {
        let Search { ir, cx, estimate, .. } = *self.search;
        let results = node.op.results(ir);
        let is_owed = results.iter().any(|result| self.inputs.get(result).is_some_and(|input| input.is_owed));
        let mut bases = results.iter().map(|&result| cx.usage.base(result)).chain(node.tensors().map(|it| it.base));
        is_owed || bases.any(|base| estimate.held(ir, cx, base) > estimate.load(seed) / SMALL_SHARE)
    }

    /// The axis with which `node` can join: only the group uses its results, and in these slices.
    fn axis_for(&self, node: &Node) -> Option<Axis> {
        let ir = self.search.ir;
        let cut = |result: &Value| {
            let input = self.inputs.get(result)?;
            input.cut.filter(|_| result.uses(ir).nth(input.uses).is_none())
        };
        let cuts: SmallVec<[Option<usize>; 2]> = node.op.results(ir).iter().map(cut).collect();
        if cuts.is_empty() || cuts.contains(&None) {
            return None;
        }
        self.search.axes(node).into_iter().find(|axis| axis.results == cuts && gcd(self.parts, axis.parts) > 1)
    }

    fn add(&mut self, node: &Node, axis: &Axis) {
        let Search { ir, cx, estimate, .. } = *self.search;
        self.parts = gcd(self.parts, axis.parts);
        for result in node.op.results(ir) {
            self.owed -= usize::from(self.inputs.remove(result).is_some_and(|input| input.is_owed));
            if self.bases.remove(result) {
                self.bytes = self.bytes.saturating_sub(estimate.held(ir, cx, *result));
            }
        }
        let is_view = self.search.is_view(node);
        for operand in node.tensors().filter(|operand| !is_empty(ir, operand.value)) {
            let cut = cut_of(axis, operand);
            let input = self.inputs.entry(operand.value).or_insert(Input { cut, uses: 0, is_owed: false });
            input.cut = input.cut.filter(|_| input.cut == cut);
            input.uses += 1;
            // The loop carries what a reduction accumulates in, and that is counted as its result.
            let is_carried = operand.is_taken && axis.accumulates();
            if (operand.is_taken || is_view) && !is_carried && !input.is_owed {
                input.is_owed = true;
                self.owed += 1;
            }
            if !is_carried && estimate.last_read(operand.base) <= self.last && self.bases.insert(operand.base) {
                self.bytes = self.bytes.saturating_add(estimate.held(ir, cx, operand.base));
            }
        }
    }
}
