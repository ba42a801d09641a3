//! Symbolic values. Both programs are evaluated into one table, in which equal terms have one id.
//!
//! **Invariant:** two terms with one id have one value, on every valid input. The converse is what the normal forms of
//! [`index`], [`array`] and [`update`] strive for; where they fall short, a proof is missed, and no more.

mod array;
mod index;
mod stacking;
mod substitute;
#[cfg(test)]
mod tests;
mod update;
mod window;

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use smallvec::SmallVec;
use tenbuf_ir::{AffineOp, Attr, Dict, Ident, OpKind, Type};

pub(crate) use array::points;
pub(crate) use window::Window;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(u32);

pub(crate) type List = SmallVec<[Term; 4]>;

/// The depth of a binder. Loops count from 0 and the bodies of ops from [`FIRST_BODY_LEVEL`], so that an op's term is the
/// same inside a loop and outside it.
pub(crate) type Level = u8;
pub(crate) const FIRST_BODY_LEVEL: Level = 32;

/// What a term is. An array's parts start with its sizes, which the lists in brackets here leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Head {
    /// An integer, sign-extended whatever its type.
    Int(i64),
    /// The bits of a float, as an `f64`. It is never a NaN.
    Float(u64),
    /// Any other constant.
    Literal(Attr),
    /// Contents that nothing has written.
    Undefined,
    /// The base of updates that cover it wholly.
    Covered,
    Argument(usize),
    /// A size of an argument, by their positions.
    Size(usize, usize),
    /// A stride of an argument's buffer. The one past the last is its offset.
    Stride(usize, usize),
    /// What a global holds when the function is called.
    Global(Ident),
    /// Where an allocation of the second program starts.
    Address(usize),

    /// `[first, last, step]`: the counter of a loop, or an index in an op's body. The number is its position.
    Index(Level, usize),
    /// `[monomial, coefficient, ..]`, modulo 2 to this power.
    Sum(u32),
    /// `[factor, ..]`, modulo 2 to this power.
    Product(u32),
    Min,
    Max,
    Division(AffineOp),
    /// `[a, b]`: whether two integers are equal.
    Equal,
    /// `[a, b]`: whether one index is less than another, as signed numbers.
    Less,
    /// `[condition, then, else]`.
    Choice,
    /// `[operand, ..]`: one result of an op about which nothing is known but that it is a function. `types` holds the
    /// element types of the operands and results.
    Op {
        kind: OpKind,
        attrs: Dict,
        types: Type,
        result: usize,
    },

    /// `[array, position]`, in row-major order.
    Element,
    /// `[array, offset, stride, ..]`: a slice, transpose, broadcast or reshape of the array's row-major order.
    View,
    /// `[scalar]`.
    Splat,
    /// `[element, ..]`.
    Listed,
    /// `[base, part, offset, .., step, ..]`.
    Update,
    /// `[element]`, which depends on the indices of this level.
    Build(Level),
    /// The value so far of one output of a reduction.
    Accumulator(Level, usize),
    /// `[index, .., initial, .., next, ..]`: this output, after all steps.
    Reduction(Level, usize),

    /// `[counter, initial, tag]`: a variable of a loop, at the start of a trip. The tag tells apart those that start alike.
    Carried(Level),
    /// `[variable, next, other variable, its next, ..]`: the variable after the last trip.
    Loop(Level),
    /// `[base, runs, insertion, ..]`: what a parallel loop makes of an array.
    Scatter(Level),

    /// `[term, ..]`: several terms as one.
    Tuple,
    /// `[index]`: the claim that it is not negative.
    NotNegative,
    /// `[operation]`: the claim that it has no undefined behaviour.
    Valid,
    /// `[runs, window, ..]`: the claim that no two runs of a parallel loop share an element of these windows.
    Exclusive,
}

struct Node {
    head: Head,
    /// None for a scalar.
    rank: Option<u16>,
    start: u32,
    len: u32,
    /// The levels that it depends on, one bit each.
    free: u64,
}

pub(crate) struct Terms {
    nodes: Vec<Node>,
    parts: Vec<Term>,
    table: HashTable<(u64, Term)>,
    hasher: DefaultHashBuilder,
    /// What is known on the present path: each key is made as its value from now on.
    pub(crate) known: HashMap<Term, Term>,
    stacking: stacking::Stacking,
    /// How many terms have been asked for, which measures the work done.
    pub(crate) work: usize,
}

pub(crate) const ZERO: Term = Term(0);
pub(crate) const ONE: Term = Term(1);
/// Also -1.
pub(crate) const TRUE: Term = Term(2);
/// The undefined scalar.
pub(crate) const UNDEFINED: Term = Term(3);
/// The empty tuple.
pub(crate) const NOTHING: Term = Term(4);

/// The integers from 2 to below this follow those, so that indices need no look-up.
const COUNTED: i64 = 130;
const FIRST_COUNTED: u32 = 5;

impl Terms {
    pub(crate) fn new() -> Self {
        let (nodes, parts, table, hasher, known, stacking) = Default::default();
        let mut terms = Terms { nodes, parts, table, hasher, known, stacking, work: 0 };
        for head in [Head::Int(0), Head::Int(1), Head::Int(-1), Head::Undefined, Head::Tuple] {
            terms.scalar(head, &[]);
        }
        for value in 2..COUNTED {
            terms.scalar(Head::Int(value), &[]);
        }
        terms
    }

    pub(crate) fn scalar(&mut self, head: Head, parts: &[Term]) -> Term {
        self.intern(head, None, parts)
    }

    pub(crate) fn array(&mut self, head: Head, shape: &[Term], parts: &[Term]) -> Term {
        let all: SmallVec<[Term; 16]> = shape.iter().chain(parts).copied().collect();
        self.intern(head, Some(shape.len() as u16), &all)
    }

    /// An array if `model` is one, of the same shape, and otherwise a scalar.
    pub(crate) fn shaped_like(&mut self, model: Term, head: Head, parts: &[Term]) -> Term {
        match self.is_array(model) {
            true => self.array(head, &self.shape(model), parts),
            false => self.scalar(head, parts),
        }
    }

    pub(crate) fn tuple(&mut self, parts: &[Term]) -> Term {
        self.scalar(Head::Tuple, parts)
    }

    fn intern(&mut self, head: Head, rank: Option<u16>, parts: &[Term]) -> Term {
        self.work += 1 + parts.len() / 8;
        let hash = self.hasher.hash_one((head, rank, parts));
        let is_same = |&(other_hash, term): &(u64, Term)| {
            other_hash == hash
                && self.head(term) == head
                && self.node(term).rank == rank
                && self.all_parts(term) == parts
        };
        if let Some(&(_, mut term)) = self.table.find(hash, is_same) {
            while let Some(&value) = self.known.get(&term) {
                term = value;
            }
            return term;
        }

        let inherited = parts.iter().fold(0, |free, &part| free | self.node(part).free);
        let free = match head {
            Head::Index(level, _) | Head::Accumulator(level, _) | Head::Carried(level) => inherited | 1 << level,
            Head::Build(level) | Head::Reduction(level, _) | Head::Loop(level) | Head::Scatter(level) => {
                inherited & !(1 << level)
            }
            _ => inherited,
        };
        let term = Term(self.nodes.len() as u32);
        self.nodes.push(Node { head, rank, start: self.parts.len() as u32, len: parts.len() as u32, free });
        self.parts.extend_from_slice(parts);
        self.table.insert_unique(hash, (hash, term), |&(hash, _)| hash);
        term
    }

    fn node(&self, term: Term) -> &Node {
        &self.nodes[term.0 as usize]
    }

    pub(crate) fn head(&self, term: Term) -> Head {
        self.node(term).head
    }

    pub(crate) fn is_array(&self, term: Term) -> bool {
        self.node(term).rank.is_some()
    }

    pub(crate) fn rank(&self, term: Term) -> usize {
        self.node(term).rank.map_or(0, usize::from)
    }

    /// Its sizes and its parts.
    pub(crate) fn all_parts(&self, term: Term) -> &[Term] {
        let node = self.node(term);
        &self.parts[node.start as usize..][..node.len as usize]
    }

    pub(crate) fn parts(&self, term: Term) -> &[Term] {
        &self.all_parts(term)[self.rank(term)..]
    }

    pub(crate) fn shape(&self, term: Term) -> List {
        self.all_parts(term)[..self.rank(term)].into()
    }

    pub(crate) fn depends_on(&self, term: Term, level: Level) -> bool {
        self.node(term).free >> level & 1 == 1
    }

    /// Whether it depends on the indices of some op's body.
    pub(crate) fn is_in_body(&self, term: Term) -> bool {
        self.node(term).free >> FIRST_BODY_LEVEL != 0
    }

    /// Whether it has one value for the whole call.
    pub(crate) fn is_closed(&self, term: Term) -> bool {
        self.node(term).free == 0
    }

    pub(crate) fn choice(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        match self.head(condition) {
            Head::Int(0) => otherwise,
            Head::Int(_) => then,
            Head::Undefined => self.shaped_like(then, Head::Undefined, &[]),
            _ if then == otherwise => then,
            _ if self.is_array(then) => {
                let sizes = self.shape(then).into_iter().zip(self.shape(otherwise));
                let shape: List = sizes.map(|(a, b)| self.choice(condition, a, b)).collect();
                self.array(Head::Choice, &shape, &[condition, then, otherwise])
            }
            _ => self.scalar(Head::Choice, &[condition, then, otherwise]),
        }
    }
}

impl Terms {
    /// The top `depth` levels of `term`, for trace events.
    pub(crate) fn show(&self, term: Term, depth: usize) -> String {
        let head = match self.head(term) {
            Head::Int(value) => return value.to_string(),
            Head::Op { kind, .. } => kind.name().into(),
            Head::Literal(_) => "Literal".into(),
            head => format!("{head:?}"),
        };
        let Some(depth) = depth.checked_sub(1) else { return format!("{head}#{}", term.0) };
        let list =
            |terms: &[Term]| terms.iter().take(12).map(|&it| self.show(it, depth)).collect::<Vec<_>>().join(", ");
        format!("{head}<{}>({})", list(&self.shape(term)), list(self.parts(term)))
    }
}
