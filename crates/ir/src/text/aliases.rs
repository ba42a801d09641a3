//! The names, such as `#map1`, under which some attributes and types are printed once.
//!
//! **Upstream:** `mlir-opt` prints everything twice, first to find the aliases. Here an alias is defined at its first use
//! and leaves a hole for its name. The order is the same: by how deeply aliases nest in the definition, then types
//! first, then by prefix, then by first use. Locations that only ops carry go to the end of the file.

use hashbrown::HashMap;

use super::rope::{Hole, Rope};
use crate::{Attr, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Aliased {
    Attr(Attr),
    Type(Type),
}

pub(super) struct Alias {
    is_attr: bool,
    prefix: &'static str,
    pub(super) depth: u32,
    at_top: bool,
    definition: Rope,
}

#[derive(Default)]
pub(super) struct Aliases {
    indices: HashMap<Aliased, usize>,
    pub(super) all: Vec<Alias>,
}

impl Aliases {
    pub(super) fn find(&self, key: Aliased) -> Option<usize> {
        self.indices.get(&key).copied()
    }

    pub(super) fn define(&mut self, key: Aliased, prefix: &'static str, depth: u32, definition: Rope) -> usize {
        self.indices.insert(key, self.all.len());
        self.all.push(Alias { is_attr: matches!(key, Aliased::Attr(_)), prefix, depth, at_top: false, definition });
        self.all.len() - 1
    }

    /// Has an alias, and those that it uses, defined before the ops.
    pub(super) fn move_to_top(&mut self, index: usize) {
        if self.all[index].at_top {
            return;
        }
        let mut pending = vec![index];
        while let Some(index) = pending.pop() {
            let alias = &mut self.all[index];
            if !std::mem::replace(&mut alias.at_top, true) {
                let holes = alias.definition.holes.iter();
                pending.extend(
                    holes.filter_map(|(_, hole)| if let Hole::Alias(inner) = hole { Some(*inner) } else { None }),
                );
            }
        }
    }

    /// The name of each alias, and the definitions that go before and after the ops.
    pub(super) fn finish(self) -> (Vec<String>, Rope, Rope) {
        let mut names = vec![String::new(); self.all.len()];
        let mut sorted: Vec<(usize, Alias)> = self.all.into_iter().enumerate().collect();
        sorted.sort_by_key(|(_, alias)| (alias.depth, alias.is_attr, alias.prefix));
        let (mut top, mut bottom, mut counts) = (Rope::default(), Rope::default(), HashMap::new());
        for (index, alias) in sorted {
            let count: &mut usize = counts.entry(alias.prefix).or_default();
            let (sigil, prefix) = (if alias.is_attr { '#' } else { '!' }, alias.prefix);
            names[index] = if *count == 0 { format!("{sigil}{prefix}") } else { format!("{sigil}{prefix}{count}") };
            *count += 1;
            let out = if alias.at_top { &mut top } else { &mut bottom };
            out.text.extend([&names[index], " = "]);
            let start = out.text.len();
            out.holes.extend(alias.definition.holes.into_iter().map(|(offset, hole)| (start + offset, hole)));
            out.text.extend([&alias.definition.text, "\n"]);
        }
        (names, top, bottom)
    }
}
