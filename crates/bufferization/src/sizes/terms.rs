//! Expressions over sizes and integers. An operator is an op of the program, so a term means just what the program does.
//!
//! **Invariant:** the operands of a term have lower numbers than it has.

use hashbrown::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};
use tenbuf_dialect_arith::{self as arith, Predicate};
use tenbuf_ir::{Attr, Dict, OpKind, OpView, Type, Value};

/// An expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(u32);

/// A number in a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Leaf {
    Scalar(Value),
    /// The size of a buffer in one dimension.
    Size(Value, usize),
}

impl Leaf {
    pub fn value(self) -> Value {
        let (Leaf::Scalar(value) | Leaf::Size(value, _)) = self;
        value
    }

    /// The same of another value.
    pub fn of(self, value: Value) -> Leaf {
        if let Leaf::Size(_, dimension) = self { Leaf::Size(value, dimension) } else { Leaf::Scalar(value) }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Number(i64),
    Leaf(Leaf),
    Apply { kind: OpKind, attrs: Dict, operands: SmallVec<[Term; 3]> },
}

struct Entry {
    node: Node,
    ty: Type,
    /// All its leaves are given.
    is_exact: bool,
    /// It is never negative.
    is_natural: bool,
}

#[derive(Default)]
pub(crate) struct Terms {
    entries: Vec<Entry>,
    numbers: HashMap<(Node, Type), Term>,
}

/// What the op called `name` gives, where that is plain.
fn compute(name: &str, operands: &[i64]) -> Option<i64> {
    match (name, operands) {
        (arith::AddI::NAME, &[left, right]) => left.checked_add(right),
        (arith::SubI::NAME, &[left, right]) => left.checked_sub(right),
        (arith::MulI::NAME, &[left, right]) => left.checked_mul(right),
        (arith::MaxSI::NAME, &[left, right]) => Some(left.max(right)),
        (arith::MinSI::NAME, &[left, right]) => Some(left.min(right)),
        (arith::DivSI::NAME, &[left, right]) => left.checked_div(right),
        (arith::RemSI::NAME, &[left, right]) => left.checked_rem(right),
        (arith::FloorDivSI::NAME, &[left, right]) if right > 0 => Some(left.div_euclid(right)),
        (arith::CeilDivSI::NAME, &[left, right]) if right > 0 => Some(-left.checked_neg()?.div_euclid(right)),
        (arith::IndexCast::NAME, &[value]) => Some(value),
        _ => None,
    }
}

/// Whether no size overflows a value of this type.
pub(super) fn is_wide(ty: Type) -> bool {
    ty.is_index() || ty == Type::i64()
}

impl Terms {
    fn add_entry(&mut self, entry: Entry) -> Term {
        *self.numbers.entry((entry.node.clone(), entry.ty)).or_insert_with(|| {
            self.entries.push(entry);
            Term(self.entries.len() as u32 - 1)
        })
    }

    pub(super) fn node(&self, term: Term) -> &Node {
        &self.entries[term.0 as usize].node
    }

    pub(super) fn ty(&self, term: Term) -> Type {
        self.entries[term.0 as usize].ty
    }

    pub fn is_exact(&self, term: Term) -> bool {
        self.entries[term.0 as usize].is_exact
    }

    pub(super) fn is_natural(&self, term: Term) -> bool {
        self.entries[term.0 as usize].is_natural
    }

    pub fn as_number(&self, term: Term) -> Option<i64> {
        if let Node::Number(number) = *self.node(term) { Some(number) } else { None }
    }

    pub(super) fn typed_number(&mut self, number: i64, ty: Type) -> Term {
        self.add_entry(Entry { node: Node::Number(number), ty, is_exact: true, is_natural: number >= 0 })
    }

    pub fn number(&mut self, number: i64) -> Term {
        self.typed_number(number, Type::index())
    }

    pub(super) fn leaf(&mut self, leaf: Leaf, ty: Type, is_given: bool) -> Term {
        let is_natural = matches!(leaf, Leaf::Size(..));
        self.add_entry(Entry { node: Node::Leaf(leaf), ty, is_exact: is_given, is_natural })
    }

    pub(super) fn apply(&mut self, kind: OpKind, attrs: Dict, ty: Type, operands: &[Term]) -> Term {
        let numbers: Option<SmallVec<[i64; 3]>> = operands.iter().map(|&operand| self.as_number(operand)).collect();
        if let Some(number) = numbers.filter(|_| is_wide(ty)).and_then(|numbers| compute(kind.name(), &numbers)) {
            return self.typed_number(number, ty);
        }
        let is_natural = |&operand: &Term| self.is_natural(operand);
        let is_natural = is_wide(ty)
            && match kind.name() {
                arith::MaxSI::NAME => operands.iter().any(is_natural),
                arith::AddI::NAME | arith::MulI::NAME | arith::FloorDivSI::NAME | arith::IndexCast::NAME => {
                    operands.iter().all(is_natural)
                }
                _ => false,
            };
        let is_exact = operands.iter().all(|&operand| self.is_exact(operand));
        self.add_entry(Entry { node: Node::Apply { kind, attrs, operands: operands.into() }, ty, is_exact, is_natural })
    }

    /// The op `V` on two indices.
    pub(super) fn binary<V: OpView>(&mut self, left: Term, right: Term) -> Term {
        self.apply(V::kind(), Dict::empty(), Type::index(), &[left, right])
    }

    pub fn add(&mut self, left: Term, right: Term) -> Term {
        match (self.as_number(left), self.as_number(right)) {
            (Some(0), _) => right,
            (_, Some(0)) => left,
            _ => self.binary::<arith::AddI>(left, right),
        }
    }

    pub fn subtract(&mut self, left: Term, right: Term) -> Term {
        if self.as_number(right) == Some(0) { left } else { self.binary::<arith::SubI>(left, right) }
    }

    pub fn multiply(&mut self, left: Term, right: Term) -> Term {
        match (self.as_number(left), self.as_number(right)) {
            (Some(1), _) | (_, Some(0)) => right,
            (_, Some(1)) | (Some(0), _) => left,
            _ => self.binary::<arith::MulI>(left, right),
        }
    }

    pub fn max(&mut self, left: Term, right: Term) -> Term {
        let covers = |large, small| large == small || (self.as_number(small) == Some(0) && self.is_natural(large));
        match (covers(left, right), covers(right, left)) {
            (true, _) => left,
            (_, true) => right,
            _ => self.binary::<arith::MaxSI>(left.min(right), left.max(right)),
        }
    }

    pub(super) fn min(&mut self, left: Term, right: Term) -> Term {
        if left == right { left } else { self.binary::<arith::MinSI>(left.min(right), left.max(right)) }
    }

    /// `term`, or zero if that is negative.
    pub fn natural(&mut self, term: Term) -> Term {
        let zero = self.number(0);
        self.max(term, zero)
    }

    /// The quotient, rounded up.
    pub fn divide_up(&mut self, dividend: Term, divisor: Term) -> Term {
        let divisor = self.safe_divisor(divisor);
        if self.as_number(divisor) == Some(1) { dividend } else { self.binary::<arith::CeilDivSI>(dividend, divisor) }
    }

    /// The least multiple of `unit` that is no less than `term`, which is natural.
    pub fn round_up(&mut self, term: Term, unit: i64) -> Term {
        let (slack, unit) = (self.number(unit - 1), self.number(unit));
        let padded = self.add(term, slack);
        let units = self.binary::<arith::FloorDivSI>(padded, unit);
        self.multiply(units, unit)
    }

    /// `divisor`, or one if that is zero. A term may be computed where the program would not have got to its division.
    pub(super) fn safe_divisor(&mut self, divisor: Term) -> Term {
        if self.as_number(divisor).is_some_and(|number| number != 0) {
            return divisor;
        }
        let ty = self.ty(divisor);
        let (zero, one) = (self.typed_number(0, ty), self.typed_number(1, ty));
        let equality = Dict::empty().with("predicate", Attr::i64(Predicate::Eq as i64));
        let is_zero = self.apply(arith::CmpI::kind(), equality, Type::i1(), &[divisor, zero]);
        self.apply(arith::Select::kind(), Dict::empty(), ty, &[is_zero, one, divisor])
    }

    /// An integer as an index.
    pub(super) fn as_index(&mut self, term: Term) -> Term {
        if self.ty(term).is_index() {
            return term;
        }
        self.apply(arith::IndexCast::kind(), Dict::empty(), Type::index(), &[term])
    }

    /// `roots` and all terms in them, operands first, without those that are `done` and what is only in those.
    pub(super) fn under(&self, roots: &[Term], done: impl Fn(Term) -> bool) -> Vec<Term> {
        let mut seen = HashSet::new();
        let mut pending: SmallVec<[Term; 16]> = roots.into();
        while let Some(term) = pending.pop() {
            if !done(term)
                && seen.insert(term)
                && let Node::Apply { operands, .. } = self.node(term)
            {
                pending.extend_from_slice(operands);
            }
        }
        let mut all: Vec<Term> = seen.into_iter().collect();
        all.sort_unstable();
        all
    }

    /// How many different terms there are in `term`.
    pub fn count(&self, term: Term) -> usize {
        self.under(&[term], |_| false).len()
    }

    /// The leaves in `term`.
    pub fn leaves(&self, term: Term) -> Vec<Leaf> {
        let as_leaf = |term| if let Node::Leaf(leaf) = *self.node(term) { Some(leaf) } else { None };
        self.under(&[term], |_| false).into_iter().filter_map(as_leaf).collect()
    }

    /// `term`, with the `replacements` of its leaves.
    pub fn substitute(&mut self, term: Term, replacements: &HashMap<Leaf, Term>) -> Term {
        let mut new: HashMap<Term, Term> = HashMap::new();
        for old in self.under(&[term], |_| false) {
            let replaced = match self.node(old).clone() {
                Node::Number(_) => old,
                Node::Leaf(leaf) => replacements[&leaf],
                Node::Apply { kind, attrs, operands } => {
                    let operands: SmallVec<[Term; 3]> = operands.iter().map(|operand| new[operand]).collect();
                    self.apply(kind, attrs, self.ty(old), &operands)
                }
            };
            new.insert(old, replaced);
        }
        new[&term]
    }

    /// About what `roots` are if every leaf is `sample`. It is a guide for a layout, and nothing may rely on it.
    pub fn estimate(&self, roots: &[Term], sample: i64) -> Vec<i64> {
        let mut values: HashMap<Term, i64> = HashMap::new();
        for term in self.under(roots, |_| false) {
            let value = match self.node(term) {
                Node::Number(number) => *number,
                Node::Leaf(_) => sample,
                Node::Apply { kind, attrs, operands } => {
                    let mut numbers: SmallVec<[i64; 3]> = smallvec![];
                    numbers.extend(operands.iter().map(|operand| values[operand]));
                    guess(kind.name(), *attrs, &numbers)
                }
            };
            values.insert(term, value);
        }
        roots.iter().map(|root| values[root]).collect()
    }
}

fn guess(name: &str, attrs: Dict, operands: &[i64]) -> i64 {
    let is = |predicate: Predicate| attrs.get("predicate").and_then(Attr::as_int) == Some(predicate as i64);
    match (name, operands) {
        (arith::Select::NAME, &[condition, first, second]) => [second, first][usize::from(condition != 0)],
        (arith::CmpI::NAME, &[left, right]) => {
            let holding = match left.cmp(&right) {
                std::cmp::Ordering::Less => {
                    [Predicate::Ne, Predicate::Slt, Predicate::Sle, Predicate::Ult, Predicate::Ule]
                }
                std::cmp::Ordering::Equal => {
                    [Predicate::Eq, Predicate::Sle, Predicate::Sge, Predicate::Ule, Predicate::Uge]
                }
                std::cmp::Ordering::Greater => {
                    [Predicate::Ne, Predicate::Sgt, Predicate::Sge, Predicate::Ugt, Predicate::Uge]
                }
            };
            holding.into_iter().any(is).into()
        }
        (arith::DivUI::NAME, _) => compute(arith::DivSI::NAME, operands).unwrap_or(0),
        _ => compute(name, operands).or(operands.iter().copied().max()).unwrap_or(0),
    }
}
