//! The strategy: a program is a list of steps, each a kind of statement and the choices that it makes.
//!
//! **Invariant:** every list of steps writes a valid program, so shrinking may drop any step and lower any choice.

use std::fmt;

use proptest::prelude::*;

use crate::Scope;
use crate::statements::{STANDARD, UNUSUAL};

/// Writes one statement, of one op or several, that is valid whatever the scope chooses for it.
pub type Statement = fn(&mut Scope);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub(crate) statement: Statement,
    pub(crate) choices: [u8; 16],
}

/// A module with one public function, `@entry`, that is defined on all inputs. It shows as its text.
#[derive(Clone)]
pub struct Program(String);

impl Program {
    /// The MLIR text.
    pub fn text(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{}", self.0)
    }
}

/// The statements that programs are made of, and how long the programs are.
#[derive(Clone, Debug)]
pub struct Programs {
    statements: Vec<(&'static str, usize, Statement)>,
    most_steps: usize,
}

impl Programs {
    /// Programs of up to 24 statements over the built-in dialects. Their weights add up to about 100.
    pub fn standard() -> Self {
        Programs { statements: STANDARD.to_vec(), most_steps: 24 }
    }

    /// As [`Programs::standard`], with the rarer statements too: memref code, other element types, sizes of 0 and 1,
    /// unranked tensors, memory spaces and guards. Every op with a model has a statement here.
    pub fn wide() -> Self {
        Programs { statements: [STANDARD, UNUSUAL].concat(), ..Self::standard() }
    }

    /// Adds a statement, which is drawn in proportion to `weight`.
    #[must_use]
    pub fn with(mut self, name: &'static str, weight: usize, statement: Statement) -> Self {
        self.statements.push((name, weight, statement));
        self
    }

    /// The names of the statements.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.statements.iter().map(|&(name, ..)| name)
    }

    /// Keeps only the statements of these names.
    ///
    /// # Panics
    /// If one of the names is unknown.
    #[must_use]
    pub fn only(mut self, names: &[&str]) -> Self {
        names.iter().for_each(|name| assert!(self.names().any(|it| it == *name), "there is no statement '{name}'"));
        self.statements.retain(|(name, ..)| names.contains(name));
        self
    }

    /// Sets the most statements in a program.
    #[must_use]
    pub fn up_to(self, statements: usize) -> Self {
        Programs { most_steps: statements, ..self }
    }

    /// The strategy. It shrinks towards fewer statements, earlier kinds of them, and first choices.
    ///
    /// # Panics
    /// If no statement has any weight.
    pub fn strategy(&self) -> impl Strategy<Value = Program> + use<> {
        let kinds = self.statements.iter().flat_map(|&(_, weight, statement)| vec![statement; weight]);
        let step = (proptest::sample::select(kinds.collect::<Vec<_>>()), any::<[u8; 16]>());
        let steps = proptest::collection::vec(step, 0..=self.most_steps);
        (steps, any::<[u8; 16]>()).prop_map(|(steps, choices)| {
            let steps = steps.into_iter().map(|(statement, choices)| Step { statement, choices });
            Program(Scope::write(steps.collect(), choices))
        })
    }
}
