//! A map together with its operands, brought to its simplest form.
//!
//! **Cost:** no `affine.apply` is inlined once the map would have more than [`MAX_LEAVES`] leaves, nor more than
//! [`MAX_INLINED`] at a time. So a long chain of them stays linear, where upstream's maps grow without bound.

use tenbuf_ir::hashbrown::HashMap;
use tenbuf_ir::{AffineExpr, AffineKind, AffineMap, Budget, Ir, Mixed, Value};

use crate::Apply;
use crate::scope::Role;
use crate::simplify::{is_affine, simplified};

const MAX_LEAVES: Budget = Budget::new("leaves of a composed map", 64);
const MAX_INLINED: Budget = Budget::new("maps that are inlined at once", 16);

/// Expressions, and the values of their dimensions and symbols.
#[derive(Clone, PartialEq)]
pub(crate) struct Applied {
    pub(crate) results: Vec<AffineExpr>,
    dims: Vec<Value>,
    symbols: Vec<Value>,
}

impl Applied {
    /// `map` on `operands`.
    pub(crate) fn new(map: AffineMap, operands: &[Value]) -> Self {
        let (dims, symbols) = operands.split_at(map.dims());
        Applied { results: map.results().to_vec(), dims: dims.to_vec(), symbols: symbols.to_vec() }
    }

    /// `map` on `operands`, of which some are numbers.
    pub(crate) fn mixed(map: AffineMap, operands: &[Mixed]) -> Self {
        assert_eq!(operands.len(), map.dims() + map.symbols(), "one operand for each dimension and symbol of {map}");
        let mut applied = Applied { results: Vec::new(), dims: Vec::new(), symbols: Vec::new() };
        let leaf = |(position, operand): (usize, &Mixed)| match *operand {
            Mixed::Static(number) => number.into(),
            Mixed::Dynamic(value) => applied.bind(value, position >= map.dims()),
        };
        let leaves: Vec<AffineExpr> = operands.iter().enumerate().map(leaf).collect();
        applied.results = replaced(map.results(), &leaves, map.dims());
        applied
    }

    pub(crate) fn map(&self) -> AffineMap {
        AffineMap::new(self.dims.len(), self.symbols.len(), &self.results)
    }

    pub(crate) fn operands(&self) -> Vec<Value> {
        [&self.dims[..], &self.symbols].concat()
    }

    /// The number or operand that `expr` is, if it is no more than that.
    pub(crate) fn leaf(&self, expr: AffineExpr) -> Option<Mixed> {
        match *expr.kind() {
            AffineKind::Dim(position) => Some(self.dims[position].into()),
            AffineKind::Symbol(position) => Some(self.symbols[position].into()),
            AffineKind::Constant(number) => Some(number.into()),
            AffineKind::Binary(..) => None,
        }
    }

    /// The same values, with the `affine.apply`s among the operands inlined and everything simplified.
    pub(crate) fn composed(self, ir: &Ir) -> Self {
        let mut applied = self;
        for _ in 0..MAX_INLINED.limit() {
            let Some(larger) = applied.inline_one(ir) else { break };
            applied = larger;
        }
        applied = applied.tidied(ir);
        applied.results.iter_mut().for_each(|expr| *expr = simplified(*expr));
        applied.tidied(ir)
    }

    fn bind(&mut self, value: Value, is_symbol: bool) -> AffineExpr {
        let values = if is_symbol { &mut self.symbols } else { &mut self.dims };
        values.push(value);
        if is_symbol { AffineExpr::symbol(values.len() - 1) } else { AffineExpr::dim(values.len() - 1) }
    }

    /// How often each operand occurs, and the number of all leaves.
    fn occurrences(&self) -> (Vec<usize>, usize) {
        let (mut counts, mut total) = (vec![0; self.dims.len() + self.symbols.len()], 0);
        for expr in &self.results {
            expr.for_each_leaf(&mut |leaf| {
                total += 1;
                if let Some(position) = leaf.as_dim().or_else(|| Some(self.dims.len() + leaf.as_symbol()?)) {
                    counts[position] += 1;
                }
            });
        }
        (counts, total)
    }

    /// Inlines the first operand that allows it. That operand stays, unused.
    fn inline_one(&self, ir: &Ir) -> Option<Self> {
        let (counts, total) = Some(self.occurrences()).filter(|&(_, total)| total <= MAX_LEAVES.limit())?;
        let used = self.dims.iter().chain(&self.symbols).enumerate().filter(|&(position, _)| counts[position] > 0);
        used.into_iter().find_map(|(position, operand)| {
            let producer = operand.defined_by::<Apply>(ir)?;
            let is_small = |map: &AffineMap| {
                map.dims() + map.symbols() <= MAX_LEAVES.limit() && map.results()[0].depth() <= MAX_LEAVES.limit()
            };
            let inner = Applied::new(Some(producer.map(ir)).filter(is_small)?, producer.map_operands(ir));
            if total + counts[position] * (inner.occurrences().1 - 1) > MAX_LEAVES.limit() {
                return None;
            }
            let (inner, mut outer) = (inner.tidied(ir), self.clone());
            let dims: Vec<_> = inner.dims.iter().map(|&value| outer.bind(value, false)).collect();
            let symbols: Vec<_> = inner.symbols.iter().map(|&value| outer.bind(value, true)).collect();
            let own = (0..self.dims.len()).map(AffineExpr::dim).chain((0..self.symbols.len()).map(AffineExpr::symbol));
            let mut leaves: Vec<AffineExpr> = own.collect();
            leaves[position] = inner.results[0].replace(&dims, &symbols);
            outer.results = replaced(&self.results, &leaves, self.dims.len());
            outer.results.iter().all(|&expr| is_affine(expr)).then_some(outer)
        })
    }

    /// Puts constants in the map, drops unused and repeated operands, and binds each as what its [`Role`] says.
    fn tidied(self, ir: &Ir) -> Self {
        let (counts, _) = self.occurrences();
        let operands =
            self.dims.iter().map(|&value| (value, false)).chain(self.symbols.iter().map(|&value| (value, true)));
        let mut used = Vec::new();
        for (position, (value, was_symbol)) in operands.enumerate().filter(|&(position, _)| counts[position] > 0) {
            let role = Role::of(ir, value);
            let is_symbol = role == Role::Symbol || (role == Role::Open && was_symbol);
            used.push((is_symbol != was_symbol, position, value, is_symbol));
        }
        // Those that change sides go after those that are there.
        used.sort_by_key(|&(moves, ..)| moves);
        let mut tidy = Applied { results: Vec::new(), dims: Vec::new(), symbols: Vec::new() };
        let (mut leaves, mut bound) = (vec![AffineExpr::constant(0); counts.len()], HashMap::new());
        for (_, position, value, is_symbol) in used {
            leaves[position] = match value.constant_int(ir) {
                Some(number) => number.into(),
                None => *bound.entry((value, is_symbol)).or_insert_with(|| tidy.bind(value, is_symbol)),
            };
        }
        tidy.results = replaced(&self.results, &leaves, self.dims.len());
        if tidy.results.iter().all(|&expr| is_affine(expr)) { tidy } else { self }
    }
}

/// `exprs` with `leaves` in place of their `dims` dimensions and then their symbols.
fn replaced(exprs: &[AffineExpr], leaves: &[AffineExpr], dims: usize) -> Vec<AffineExpr> {
    exprs.iter().map(|expr| expr.replace(&leaves[..dims], &leaves[dims..])).collect()
}
