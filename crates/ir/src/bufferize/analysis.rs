//! What models may ask of the in-place analysis.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use hashbrown::HashSet;

use super::{Access, Aliases, BufferizeOptions, Relation};
use crate::{Diagnostic, Ir, Op, Region, Use, Value};

/// What callers need to know of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// What the function does with the buffer of each argument.
    pub access: Vec<Access>,
    /// For each argument, the results that may share its buffer. For a function with very many of both, a result may be
    /// left out if its [`ResultSummary::shares_with`] leads to one that is listed.
    pub aliases: Vec<Vec<usize>>,
    /// What is known of each result.
    pub results: Vec<ResultSummary>,
}

/// What callers need to know of one result of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResultSummary {
    /// The argument whose whole buffer it always is, and how.
    pub equivalent: Option<(usize, Relation)>,
    /// An earlier result that it may share a buffer with.
    pub shares_with: Option<usize>,
    /// Whether it may be a buffer that must not be written, such as a constant's.
    pub read_only: bool,
}

/// The state of the analysis of one function.
///
/// Facts are gathered first, aliases forwards and accesses backwards, so a model sees those of its own regions.
/// Questions about decisions have their final answers in [`extra_copies`](super::Bufferizable::extra_copies)
/// and [`verify_analysis`](super::Bufferizable::verify_analysis).
pub trait Analysis {
    /// The module.
    fn ir(&self) -> &Ir;

    /// The options of this run.
    fn options(&self) -> &BufferizeOptions;

    /// Whether every write gets a copy here, by `copy-before-write` or `no-analysis-func-filter`.
    fn copies_before_write(&self) -> bool {
        self.options().copy_before_write
    }

    /// Where `state` keeps what it has found.
    #[doc(hidden)]
    fn states(&self) -> Option<&RefCell<Vec<Arc<dyn Any + Send + Sync>>>> {
        None
    }

    /// The summary of the function that `call` calls; none if nothing is known of it.
    fn summary(&self, call: Op) -> Option<&Summary>;

    /// What its op does with the buffer of `operand`.
    fn access(&self, operand: Use) -> Access;

    /// The values that share the buffer of `operand` when it is in place.
    fn aliasing_values(&self, operand: Use) -> Aliases;

    /// The operands that have `value` among their aliases.
    fn aliasing_operands(&self, value: Value) -> Vec<Use>;

    /// Whether the contents of `value` are read, directly or through aliases.
    fn is_read(&self, value: Value) -> bool;

    /// Whether some op writes in place to a buffer that `value` may share.
    fn is_written(&self, value: Value) -> bool;

    /// Whether some op in `region` writes in place.
    fn has_writes(&self, region: Region) -> bool;

    /// Whether `value` has no contents to preserve.
    fn is_undefined(&self, value: Value) -> bool;

    /// Whether `operand` has been decided to use its own buffer.
    fn is_in_place(&self, operand: Use) -> bool;

    /// Whether the two are one whole buffer. Before the decisions: whether they are if nothing is copied.
    fn are_equivalent(&self, a: Value, b: Value) -> bool;

    /// A value that stands for all that may share a buffer with `value`.
    fn alias_class(&self, value: Value) -> Value;

    /// Whether the buffer of `value` belongs to one run of `region`: all that may share it is
    /// defined inside, and no argument of the region but `except` may.
    fn is_confined(&self, value: Value, region: Region, except: Option<Value>) -> bool;

    /// Whether `value` may share a buffer that must not be written.
    fn is_read_only(&self, value: Value) -> bool;

    /// Once all is decided: adds notes to `error` that say where the buffer of `value` comes from, and why.
    fn explain_origin(&self, value: Value, error: Diagnostic) -> Diagnostic {
        error.note(value.loc(self.ir()), "the value is defined here")
    }

    /// Whether the two may share a buffer.
    fn may_alias(&self, a: Value, b: Value) -> bool {
        self.alias_class(a) == self.alias_class(b)
    }

    /// Whether the op neither reads nor writes `operand`, but passes its buffer on.
    fn is_alias_only(&self, operand: Use) -> bool {
        self.access(operand) == Access::None && !self.aliasing_values(operand).is_empty()
    }

    /// Whether a new buffer for `operand` could do without its contents.
    fn can_omit_copy(&self, operand: Use) -> bool {
        let access = self.access(operand);
        self.is_undefined(operand.get(self.ir()))
            || access == Access::Write
            || (access == Access::None && !self.aliasing_values(operand).iter().any(|alias| self.is_read(alias.value)))
    }

    /// Goes back from `value` through aliasing operands, and returns where each path first passes `test` or ends.
    /// It is linear in what it visits, so do not call it for every op.
    fn search_back(&self, value: Value, test: &dyn Fn(Value) -> bool) -> Vec<Value> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![value], HashSet::<Value>::from([value]));
        while let Some(value) = pending.pop() {
            let operands = if test(value) { Vec::new() } else { self.aliasing_operands(value) };
            if operands.is_empty() {
                found.push(value);
            }
            pending.extend(operands.iter().map(|operand| operand.get(self.ir())).filter(|&source| seen.insert(source)));
        }
        found
    }

    /// The values whose ops gave `value` its contents. It costs as much as [`Analysis::search_back`].
    fn definitions(&self, value: Value) -> Vec<Value> {
        let is_write = |value| self.aliasing_operands(value).iter().any(|&operand| self.access(operand).writes());
        self.search_back(value, &is_write).into_iter().filter(|&found| !self.is_undefined(found)).collect()
    }
}

impl dyn Analysis + '_ {
    /// What a model has found out about the function that is being analysed, kept by its type until that is done. `find`
    /// runs at the first request. Functions are analysed in parallel, so they share no state.
    pub fn state<T: Any + Send + Sync>(&self, find: impl FnOnce(&Ir) -> T) -> Arc<T> {
        let Some(states) = self.states() else { return Arc::new(find(self.ir())) };
        if let Some(known) = states.borrow().iter().find_map(|state| state.clone().downcast().ok()) {
            return known;
        }
        let state = Arc::new(find(self.ir()));
        states.borrow_mut().push(state.clone());
        state
    }
}
