//! Terms as plain data, which outlive their module and can be evaluated by a script.

use hashbrown::HashMap;
use smallvec::SmallVec;
use tenbuf_dialect_arith::{self as arith, Predicate};
use tenbuf_ir::{Attr, Dict, OpView, Type};

use super::terms::Node;
use super::{Leaf, Term, Terms};

/// An expression that is longer than this is not spelled out. Terms share their parts, and their text could not.
const LONGEST_TEXT: usize = 240;

/// One step of some [`Formulas`]. It refers to earlier steps by their indices.
#[derive(Clone, Debug)]
pub(crate) enum Formula {
    Number(i64),
    /// The input with this index.
    Input(usize),
    /// An operator that [`apply`] knows.
    Apply(&'static str, SmallVec<[usize; 3]>),
    Unknown,
}

/// Some terms of one function.
#[derive(Default)]
pub(crate) struct Formulas {
    pub steps: Vec<Formula>,
    indices: HashMap<Term, usize>,
}

/// The operator that stands for an op, and whether it agrees with the op only on operands that are not negative.
fn operator(name: &str, attrs: Dict, operand: Type) -> Option<(&'static str, bool)> {
    const COMPARISONS: [(Predicate, &str, bool); 10] = [
        (Predicate::Eq, "==", false),
        (Predicate::Ne, "!=", false),
        (Predicate::Slt, "<", false),
        (Predicate::Sle, "<=", false),
        (Predicate::Sgt, ">", false),
        (Predicate::Sge, ">=", false),
        (Predicate::Ult, "<", true),
        (Predicate::Ule, "<=", true),
        (Predicate::Ugt, ">", true),
        (Predicate::Uge, ">=", true),
    ];
    let is_flag = operand == Type::i1();
    Some(match name {
        arith::Select::NAME => ("if", false),
        arith::AndI::NAME if is_flag => ("min", false),
        arith::OrI::NAME if is_flag => ("max", false),
        arith::XOrI::NAME if is_flag => ("!=", false),
        arith::ExtUI::NAME | arith::IndexCastUI::NAME => ("natural", false),
        _ if is_flag => return None,
        arith::AddI::NAME => ("+", false),
        arith::SubI::NAME => ("-", false),
        arith::MulI::NAME => ("*", false),
        arith::DivSI::NAME | arith::DivUI::NAME => ("floordiv", true),
        arith::FloorDivSI::NAME => ("floordiv", false),
        arith::CeilDivSI::NAME => ("ceildiv", false),
        arith::CeilDivUI::NAME => ("ceildiv", true),
        arith::RemSI::NAME | arith::RemUI::NAME => ("mod", true),
        arith::MinSI::NAME => ("min", false),
        arith::MinUI::NAME => ("min", true),
        arith::MaxSI::NAME => ("max", false),
        arith::MaxUI::NAME => ("max", true),
        arith::IndexCast::NAME | arith::ExtSI::NAME | arith::TruncI::NAME => ("same", false),
        arith::CmpI::NAME => {
            let predicate = attrs.get("predicate").and_then(Attr::as_int)?;
            COMPARISONS.iter().find(|it| it.0 as i64 == predicate).map(|&(_, name, is_unsigned)| (name, is_unsigned))?
        }
        _ => return None,
    })
}

/// The page of the report has the same operators, in `figures.js`.
fn apply(operator: &str, operands: &[i64]) -> Option<i64> {
    match (operator, operands) {
        ("same", &[value]) => Some(value),
        ("natural", &[value]) => (value >= 0).then_some(value),
        ("if", &[condition, then, otherwise]) => Some(if condition != 0 { then } else { otherwise }),
        ("+", &[left, right]) => left.checked_add(right),
        ("-", &[left, right]) => left.checked_sub(right),
        ("*", &[left, right]) => left.checked_mul(right),
        ("floordiv", &[left, right @ 1..=i64::MAX]) => Some(left.div_euclid(right)),
        ("ceildiv", &[left, right @ 1..=i64::MAX]) => Some(-left.checked_neg()?.div_euclid(right)),
        ("mod", &[left, right @ 1..=i64::MAX]) => Some(left.rem_euclid(right)),
        ("min", &[left, right]) => Some(left.min(right)),
        ("max", &[left, right]) => Some(left.max(right)),
        ("==", &[left, right]) => Some((left == right).into()),
        ("!=", &[left, right]) => Some((left != right).into()),
        ("<", &[left, right]) => Some((left < right).into()),
        ("<=", &[left, right]) => Some((left <= right).into()),
        (">", &[left, right]) => Some((left > right).into()),
        (">=", &[left, right]) => Some((left >= right).into()),
        _ => None,
    }
}

impl Formulas {
    /// The index of the step that gives `root`. `input` says which input a leaf is, if any.
    pub fn add(&mut self, terms: &Terms, root: Term, input: &mut dyn FnMut(Leaf) -> Option<usize>) -> usize {
        for term in terms.under(&[root], |term| self.indices.contains_key(&term)) {
            let step = match terms.node(term) {
                Node::Number(number) if terms.ty(term) == Type::i1() => Formula::Number((*number != 0).into()),
                Node::Number(number) => Formula::Number(*number),
                Node::Leaf(leaf) => input(*leaf).map_or(Formula::Unknown, Formula::Input),
                Node::Apply { kind, attrs, operands } => {
                    let known = operands.last().and_then(|&last| operator(kind.name(), *attrs, terms.ty(last)));
                    known.map_or(Formula::Unknown, |(name, is_unsigned)| self.applied(name, is_unsigned, operands))
                }
            };
            let index = match step {
                Formula::Apply("same", operands) => operands[0],
                step => self.push(step),
            };
            self.indices.insert(term, index);
        }
        self.indices[&root]
    }

    /// The index of the step that gives `term`, which has been added.
    pub fn index(&self, term: Term) -> usize {
        self.indices[&term]
    }

    fn push(&mut self, step: Formula) -> usize {
        self.steps.push(step);
        self.steps.len() - 1
    }

    fn applied(&mut self, name: &'static str, is_unsigned: bool, operands: &[Term]) -> Formula {
        let mut indices: SmallVec<[usize; 3]> = operands.iter().map(|operand| self.indices[operand]).collect();
        for index in indices.iter_mut().filter(|_| is_unsigned) {
            *index = self.push(Formula::Apply("natural", [*index].into_iter().collect()));
        }
        Formula::Apply(name, indices)
    }

    /// The value of each step, where it has one.
    pub fn evaluate(&self, inputs: &[Option<i64>]) -> Vec<Option<i64>> {
        let mut values: Vec<Option<i64>> = Vec::new();
        for step in &self.steps {
            values.push(match step {
                Formula::Number(number) => Some(*number),
                Formula::Input(index) => inputs[*index],
                Formula::Apply(name, operands) => {
                    let operands: Option<SmallVec<[i64; 3]>> =
                        operands.iter().map(|&operand| values[operand]).collect();
                    operands.and_then(|operands| apply(name, &operands))
                }
                Formula::Unknown => None,
            });
        }
        values
    }

    /// Each step as a person would write it, in the `names` of the inputs; none if it is unknown or too long.
    pub fn texts(&self, names: &[&str]) -> Vec<Option<String>> {
        let mut texts: Vec<Option<String>> = Vec::new();
        for step in &self.steps {
            let text = match step {
                Formula::Number(number) => Some(number.to_string()),
                Formula::Input(index) => Some(names[*index].to_owned()),
                Formula::Apply(name, operands) => {
                    let operands: Option<Vec<&str>> =
                        operands.iter().map(|&operand| texts[operand].as_deref()).collect();
                    operands.map(|operands| spell(name, &operands))
                }
                Formula::Unknown => None,
            };
            texts.push(text.filter(|text| text.len() <= LONGEST_TEXT));
        }
        texts
    }
}

fn spell(operator: &str, operands: &[&str]) -> String {
    match (operator, operands) {
        ("natural", [value]) => (*value).to_owned(),
        ("*", [left, right]) => format!("{left} * {right}"),
        (_, [left, right]) if !operator.starts_with(char::is_alphabetic) => format!("({left} {operator} {right})"),
        _ => format!("{operator}({})", operands.join(", ")),
    }
}
