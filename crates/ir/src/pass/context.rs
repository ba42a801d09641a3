//! What passes and their driver share during a run: warnings, statistics and records of any type.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;

use hashbrown::HashMap;

use crate::Diagnostic;

/// The state of one run of a pipeline.
#[derive(Default)]
pub struct PassContext {
    pub(super) current_pass: &'static str,
    single_threaded: bool,
    diagnostics: Vec<Diagnostic>,
    counters: BTreeMap<(&'static str, &'static str), u64>,
    records: HashMap<TypeId, Box<dyn Any + Send + Sync>>,
}

/// The total of one counter of one pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistic {
    /// The pass that counted.
    pub pass: &'static str,
    /// What it counted.
    pub name: &'static str,
    /// The sum over all its runs.
    pub value: u64,
}

impl PassContext {
    /// A context that holds nothing, and allows threads.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether passes may start threads. Their output must not depend on it.
    pub fn threads_allowed(&self) -> bool {
        !self.single_threaded
    }

    /// Allows or forbids threads.
    pub fn allow_threads(&mut self, allowed: bool) {
        self.single_threaded = !allowed;
    }

    /// Reports a warning or a remark. To fail, a pass returns its error instead.
    pub fn emit(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    /// Removes and returns what has been emitted, in order.
    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.diagnostics)
    }

    /// Adds `n` to the running pass's counter `name`.
    pub fn count(&mut self, name: &'static str, n: u64) {
        let total = self.counters.entry((self.current_pass, name)).or_default();
        *total = total.saturating_add(n);
    }

    /// Every counter, sorted by pass and name.
    pub fn statistics(&self) -> impl Iterator<Item = Statistic> {
        self.counters.iter().map(|(&(pass, name), &value)| Statistic { pass, name, value })
    }

    /// Stores the one record of type `T`, in place of any earlier one.
    ///
    /// A driver asks for a costly report by inserting an empty one, which passes fill if [`Self::get_mut`] finds it.
    pub fn insert<T: Any + Send + Sync>(&mut self, record: T) {
        self.records.insert(TypeId::of::<T>(), Box::new(record));
    }

    /// The record of type `T`.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.records.get(&TypeId::of::<T>())?.downcast_ref()
    }

    /// The record of type `T`, to change.
    pub fn get_mut<T: Any>(&mut self) -> Option<&mut T> {
        self.records.get_mut(&TypeId::of::<T>())?.downcast_mut()
    }

    /// Removes and returns the record of type `T`.
    pub fn take<T: Any>(&mut self) -> Option<T> {
        self.records.remove(&TypeId::of::<T>())?.downcast().ok().map(|record| *record)
    }
}
