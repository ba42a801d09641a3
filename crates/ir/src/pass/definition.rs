//! The names under which passes are known.
//!
//! **Invariant:** [`passes`] is sorted by name and has no name twice, whatever order the linker chose.

use once_cell::sync::Lazy;

use super::{OptionDef, Pass, PassOptions};

/// Makes a pass from its checked options, or says why they do not fit together.
pub type CreatePass = fn(&PassOptions) -> Result<Box<dyn Pass>, String>;

/// A pass as pipelines and the command line know it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PassDef {
    /// Its flag, without the dashes.
    pub name: &'static str,
    /// One line for `--help`.
    pub summary: &'static str,
    /// The options that it takes.
    pub options: &'static [OptionDef],
    /// The op that its roots must be, if it cannot take any op.
    pub anchor: Option<&'static str>,
    /// Its constructor.
    pub create: CreatePass,
}

impl PassDef {
    /// A pass without options that runs on any op.
    pub const fn new(name: &'static str, summary: &'static str, create: CreatePass) -> Self {
        Self { name, summary, options: &[], anchor: None, create }
    }

    /// Declares its options.
    pub const fn with_options(self, options: &'static [OptionDef]) -> Self {
        Self { options, ..self }
    }

    /// Restricts it to roots named `op`, such as `builtin.module`.
    pub const fn anchored_on(self, op: &'static str) -> Self {
        Self { anchor: Some(op), ..self }
    }
}

inventory::collect!(PassDef);

/// Registers a constant [`PassDef`](crate::pass::PassDef) in every program that links the calling crate.
#[macro_export]
macro_rules! register_pass {
    ($definition:expr $(,)?) => {
        $crate::inventory::submit! { $definition }
    };
}

/// Every registered pass, sorted by name.
///
/// # Panics
/// If two linked passes have one name.
pub fn passes() -> &'static [&'static PassDef] {
    static PASSES: Lazy<Vec<&PassDef>> = Lazy::new(|| {
        let mut passes: Vec<_> = inventory::iter::<PassDef>().collect();
        passes.sort_unstable_by_key(|pass| pass.name);
        for pair in passes.windows(2) {
            assert!(pair[0].name != pair[1].name, "pass '{}' is registered twice", pair[0].name);
        }
        passes
    });
    &PASSES
}

/// The registered pass called `name`.
pub fn find(name: &str) -> Option<&'static PassDef> {
    passes().binary_search_by_key(&name, |pass| pass.name).ok().map(|index| passes()[index])
}
