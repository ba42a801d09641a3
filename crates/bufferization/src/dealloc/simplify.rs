//! `--buffer-deallocation-simplification`: takes from each `bufferization.dealloc` what is known at compile time.
//!
//! **Cost:** linear. A long op is first split by alias group in one step. Buffers are compared pair by pair only in
//! short ops, and each looks a bounded way back for its origins.
//!
//! **Upstream:** compares all pairs of every op, each with an unbounded search.

use hashbrown::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};
use tenbuf_buffers::{Buffer, Kind, Kinds, Origins};
use tenbuf_dialect_bufferization::{self as bufferization, Dealloc};
use tenbuf_dialect_memref::ExtractStridedMetadata;
use tenbuf_ir::interfaces::Function;
use tenbuf_ir::{Budget, Builder, Ir, Op, Value};

use super::flag::{Flag, is_allocation};

/// The most buffers of an op that are compared pair by pair. Handwritten programs, where upstream's exact result
/// matters, have fewer.
const PAIRWISE_BUFFERS: Budget = Budget::new("buffers of a dealloc that are compared in pairs", 24);
/// How many roots a search for origins may visit, with four edges for each. Beyond that, groups say nearly as much.
const SEARCHED_ROOTS: Budget = Budget::new("roots behind a buffer", 32);

/// A buffer that a dealloc lists, and what is known of its allocation.
#[derive(Clone)]
struct Listed {
    value: Value,
    root: Buffer,
    /// All the roots that it may start as, if they are few and it was worth looking.
    starts: Option<SmallVec<[Buffer; 4]>>,
}

/// A dealloc op that is not built yet.
#[derive(Default)]
struct Piece {
    freed: Vec<(Listed, Flag)>,
    retained: Vec<Listed>,
}

/// For each retained root, the flags whose disjunction is its result.
type Terms = HashMap<Buffer, Vec<Flag>>;

/// Simplifies the deallocs of `function`.
pub(super) fn simplify(ir: &mut Ir, function: Function, origins: &mut Origins) {
    let deallocs: Vec<Op> = function.0.walk(ir).filter(|op| op.is::<Dealloc>(ir)).collect();
    if deallocs.is_empty() {
        return;
    }
    origins.trace(ir, function, &|_| false);
    for op in deallocs {
        Simplifier { origins }.rewrite(&mut Builder::before(ir, op), Dealloc(op));
    }
}

struct Simplifier<'a> {
    origins: &'a Origins,
}

impl Simplifier<'_> {
    fn rewrite(&self, b: &mut Builder, op: Dealloc) {
        let describe = |&value: &Value| Some(Listed { value, root: self.origins.root_of(value)?, starts: None });
        let describe_all = |values: &[Value]| values.iter().map(describe).collect::<Option<Vec<Listed>>>();
        // Nothing is known of the buffers of a block that never runs.
        let (Some(memrefs), Some(mut retained)) = (describe_all(op.memrefs(b)), describe_all(op.retained(b))) else {
            return;
        };
        let roots: Vec<Buffer> = retained.iter().map(|buffer| buffer.root).collect();
        let mut seen = HashSet::new();
        retained.retain(|buffer| seen.insert(buffer.value));
        let freed = memrefs.into_iter().zip(op.conditions(b).iter().map(|&flag| Flag::of(b, flag))).collect();
        let whole = Piece { freed, retained };
        let mut terms = Terms::new();
        for mut piece in if whole.is_short() { vec![whole] } else { self.split_by_group(whole) } {
            if !piece.is_short() {
                piece.merge_duplicates(b);
                piece.build(b, &mut terms);
                continue;
            }
            if piece.freed.len() + piece.retained.len() > 1 {
                for buffer in piece.freed.iter_mut().map(|it| &mut it.0).chain(&mut piece.retained) {
                    buffer.starts = self.starts(buffer.root);
                }
            }
            self.refine(b, piece, &mut terms);
        }
        let mut flags = HashMap::new();
        for (index, root) in roots.into_iter().enumerate().rev() {
            let result = op.0.result(b, index);
            if !result.is_unused(b) {
                let terms = terms.get(&root).map_or(&[][..], Vec::as_slice);
                let any = |b: &mut Builder| terms.iter().rev().fold(Flag::False, |any, &term| any.or(b, term));
                let flag = *flags.entry(root).or_insert_with(|| any(b).value(b));
                b.replace_uses(result, flag);
            }
        }
        b.erase(op.0);
    }

    /// Splits `whole` into pieces whose buffers cannot alias those of another.
    fn split_by_group(&self, whole: Piece) -> Vec<Piece> {
        let origins = self.origins;
        let all = || whole.freed.iter().map(|it| &it.0).chain(&whole.retained).map(|buffer| buffer.root);
        if !all().all(|root| origins.kinds(root).within(TRACEABLE)) {
            return vec![whole];
        }
        // Any two arguments of the function may be one buffer.
        let outer: HashSet<Buffer> =
            all().filter(|&it| origins.kinds(it).has(Kind::Argument)).map(|it| origins.group(it)).collect();
        let key = |buffer: &Listed| Some(origins.group(buffer.root)).filter(|group| !outer.contains(group));
        let (mut pieces, mut places) = (Vec::<Piece>::new(), HashMap::new());
        for freed in whole.freed {
            let place = *places.entry(key(&freed.0)).or_insert(pieces.len());
            pieces.resize_with(pieces.len().max(place + 1), Piece::default);
            pieces[place].freed.push(freed);
        }
        for buffer in whole.retained {
            if let Some(&place) = places.get(&key(&buffer)) {
                pieces[place].retained.push(buffer);
            }
        }
        pieces
    }

    /// The buffers that are no mere names of others, and may flow into `root`; none if they are too many.
    fn starts(&self, root: Buffer) -> Option<SmallVec<[Buffer; 4]>> {
        let most_roots = SEARCHED_ROOTS.limit();
        let mut edges_left = 4 * most_roots;
        let mut found: SmallVec<[Buffer; 32]> = smallvec![root];
        let mut next = 0;
        while let Some(&node) = found.get(next) {
            next += 1;
            for source in self.origins.sources(node).map(|source| self.origins.root(source)) {
                if edges_left == 0 || found.len() >= most_roots {
                    return None;
                }
                edges_left -= 1;
                if !found.contains(&source) {
                    found.push(source);
                }
            }
        }
        Some(found.into_iter().filter(|&node| self.origins.kind(node) != Kind::Forwarded).collect())
    }

    /// Whether two buffers lie in one allocation, if that is known.
    fn same(&self, left: &Listed, right: &Listed) -> Option<bool> {
        if left.root == right.root {
            return Some(true);
        }
        let [first, second] = [left, right].map(|buffer| self.origins.kinds(buffer.root));
        // Different origins mean different allocations only if one is ours: two arguments may be one buffer.
        let is_isolated = |one: Kinds, other: Kinds| one.within(Kinds::LOCAL) && other.within(TRACEABLE);
        let are_apart = match (&left.starts, &right.starts) {
            (Some(left), Some(right)) => !left.iter().any(|start| right.contains(start)),
            _ => self.origins.group(left.root) != self.origins.group(right.root),
        };
        (are_apart && (is_isolated(first, second) || is_isolated(second, first))).then_some(false)
    }

    fn may_alias(&self, ir: &Ir, left: &Listed, right: &Listed) -> bool {
        // An allocation is newer than the arguments of its block.
        let is_newer = |new: &Listed, old: &Listed| {
            let (new, old) = (self.origins.value(new.root), self.origins.value(old.root));
            old.is_argument(ir) && new.block(ir) == old.block(ir) && is_allocation(ir, new)
        };
        self.same(left, right) != Some(false) && !is_newer(left, right) && !is_newer(right, left)
    }

    /// Applies the rules to a short piece until none does, and builds what is left.
    fn refine(&self, b: &mut Builder, mut piece: Piece, terms: &mut Terms) {
        loop {
            let size = piece.freed.len() + piece.retained.len();
            self.drop_surely_retained(&mut piece, terms);
            let Piece { freed, retained } = &mut piece;
            retained.retain(|kept| freed.iter().any(|(buffer, _)| self.may_alias(b, buffer, kept)));
            let is_alone = |(index, (buffer, _)): (usize, &(Listed, Flag))| {
                freed.iter().enumerate().all(|(at, (other, _))| at == index || !self.may_alias(b, buffer, other))
            };
            let alone: Vec<bool> = freed.iter().enumerate().map(is_alone).collect();
            if freed.len() > 1 && alone.contains(&true) {
                for (entry, alone) in std::mem::take(freed).into_iter().zip(alone) {
                    match alone {
                        true => self.refine(b, Piece { freed: vec![entry], retained: retained.clone() }, terms),
                        false => freed.push(entry),
                    }
                }
                continue;
            }
            piece.fold_surely_owned(terms);
            if piece.freed.len() + piece.retained.len() == size {
                piece.merge_duplicates(b);
            }
            if piece.freed.len() + piece.retained.len() == size {
                return piece.build(b, terms);
            }
        }
    }

    /// Drops each buffer that is one of the retained and surely none of the others; it only hands on its flag.
    fn drop_surely_retained(&self, piece: &mut Piece, terms: &mut Terms) {
        piece.freed.retain(|(buffer, flag)| {
            let mut relations = piece.retained.iter().map(|kept| self.same(buffer, kept));
            let is_retained = relations.clone().all(|same| same.is_some()) && relations.any(|same| same == Some(true));
            if is_retained {
                terms.entry(buffer.root).or_default().push(*flag);
            }
            !is_retained
        });
    }
}

/// The kinds of buffer that cannot be an allocation of this function in disguise.
const TRACEABLE: Kinds = Kinds::of(&[Kind::Heap, Kind::Unmanaged, Kind::Argument]);

impl Piece {
    fn is_short(&self) -> bool {
        self.freed.len() + self.retained.len() <= PAIRWISE_BUFFERS.limit()
    }

    /// A retained buffer that is listed with a true condition is owned. If all are, those entries say nothing more.
    fn fold_surely_owned(&mut self, terms: &mut Terms) {
        let is_owner = |(buffer, flag): &(Listed, Flag), kept: &Listed| *flag == Flag::True && buffer.root == kept.root;
        let owned: Vec<&Listed> =
            self.retained.iter().filter(|kept| self.freed.iter().any(|it| is_owner(it, kept))).collect();
        for kept in &owned {
            terms.entry(kept.root).or_default().push(Flag::True);
        }
        if owned.len() == self.retained.len() {
            self.freed.retain(|entry| !owned.iter().any(|kept| is_owner(entry, kept)));
        }
    }

    /// Lists each buffer once, and none whose condition is false.
    fn merge_duplicates(&mut self, b: &mut Builder) {
        let mut places = HashMap::new();
        for (buffer, flag) in std::mem::take(&mut self.freed).into_iter().filter(|it| it.1 != Flag::False) {
            let place = *places.entry(buffer.root).or_insert(self.freed.len());
            match self.freed.get_mut(place) {
                Some((_, earlier)) => *earlier = earlier.or(b, flag),
                None => self.freed.push((buffer, flag)),
            }
        }
    }

    fn build(self, b: &mut Builder, terms: &mut Terms) {
        if self.freed.is_empty() {
            return;
        }
        let whole = |value: Value| {
            let source = value.defined_by::<ExtractStridedMetadata>(b).map(|metadata| metadata.source(b));
            source.filter(|&source| is_allocation(b, source)).unwrap_or(value)
        };
        let memrefs: Vec<Value> = self.freed.iter().map(|(buffer, _)| whole(buffer.value)).collect();
        let conditions: Vec<Value> = self.freed.iter().map(|(_, flag)| flag.value(b)).collect();
        let retained: Vec<Value> = self.retained.iter().map(|buffer| buffer.value).collect();
        let op = bufferization::dealloc(b, &memrefs, &conditions, &retained).0;
        let mut seen = HashSet::new();
        for (kept, &flag) in self.retained.iter().zip(op.results(b)).filter(|(kept, _)| seen.insert(kept.root)) {
            terms.entry(kept.root).or_default().push(Flag::Dynamic(flag));
        }
    }
}
