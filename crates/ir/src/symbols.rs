//! Symbols by name, and new names that collide with none.
//!
//! **Cost:** one walk to build; then a look-up or a fresh name is O(1), however many share a stem.

use hashbrown::HashMap;

use crate::decl::Trait;
use crate::{Attr, Diagnostic, Ident, Ir, Op, Result};

/// The symbols of every symbol table in a module, as they were when it was built or added to.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    defined: HashMap<(Op, Ident), Op>,
    /// For each table, the next number to try as a suffix.
    suffixes: HashMap<Op, u64>,
}

impl Symbols {
    /// Indexes the whole module. Of two symbols with one name, the first counts.
    pub fn new(ir: &Ir) -> Self {
        Self::index(ir, ir.root().walk(ir).filter(|op| op.has(ir, Trait::SymbolTable))).0
    }

    /// Also says which symbol is defined twice, if any is.
    pub(crate) fn index(ir: &Ir, tables: impl Iterator<Item = Op>) -> (Self, Result<()>) {
        let (mut symbols, mut verdict) = (Symbols::default(), Ok(()));
        for table in tables {
            for (op, name) in table.children(ir).filter_map(|op| Some((op, op.symbol_name(ir)?))) {
                let first = *symbols.defined.entry((table, name)).or_insert(op);
                if first != op && verdict.is_ok() {
                    let error =
                        Diagnostic::error(op.loc(ir), format!("redefinition of symbol named '{}'", name.as_str()));
                    verdict = Err(error.note(first.loc(ir), "see existing symbol definition here"));
                }
            }
        }
        (symbols, verdict)
    }

    /// The nearest symbol table that is `op` or holds it.
    pub fn table_of(ir: &Ir, op: Op) -> Op {
        op.ancestors(ir).find(|outer| outer.has(ir, Trait::SymbolTable)).unwrap_or(ir.root())
    }

    /// The symbol called `name`, as seen from `user`.
    pub fn find(&self, ir: &Ir, user: Op, name: Ident) -> Option<Op> {
        self.defined.get(&(Self::table_of(ir, user), name)).copied()
    }

    /// The symbol that `reference`, `@a` or `@a::@b`, names as seen from `user`.
    pub fn resolve(&self, ir: &Ir, user: Op, reference: Attr) -> Option<Op> {
        let path = reference.as_symbol_path()?;
        path.iter().try_fold(Self::table_of(ir, user), |table, &name| self.defined.get(&(table, name)).copied())
    }

    /// `stem` if `table` has no such symbol, or else `stem_N` for a free `N`.
    pub fn fresh_name(&mut self, table: Op, stem: &str) -> Ident {
        let mut name = Ident::new(stem);
        while self.defined.contains_key(&(table, name)) {
            let suffix = self.suffixes.entry(table).or_default();
            name = Ident::new(&format!("{stem}_{suffix}"));
            *suffix += 1;
        }
        name
    }

    /// Records `symbol`, which has just been put in its table.
    pub fn add(&mut self, ir: &Ir, symbol: Op) {
        if let (Some(table), Some(name)) = (symbol.parent(ir), symbol.symbol_name(ir)) {
            self.defined.insert((table, name), symbol);
        }
    }
}
