//! Folds and patterns on a worklist, until none applies.
//!
//! **Cost:** every op is tried once, and again only when it or a neighbour changes. Patterns that undo each
//! other are stopped by a budget of rewrites in proportion to the input.

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::decl::Trait;
use crate::interfaces::{ConstantMaker, Fold, Folded, Pattern};
use crate::{Builder, Diagnostic, Dict, InsertPoint, Ir, Op, OpKind, Region, Result, Table, Type};

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub(super) patterns: bool,
    pub(super) simplify_regions: bool,
    pub(super) top_down: bool,
    pub(super) must_converge: bool,
    pub(super) iterations: usize,
    pub(super) rewrites: Option<usize>,
}

const DEFAULTS: Settings = Settings {
    patterns: true,
    simplify_regions: true,
    top_down: true,
    must_converge: false,
    iterations: 10,
    rewrites: None,
};

/// Folds constants, applies every op's patterns, and removes dead code under `roots`.
pub fn canonicalize(ir: &mut Ir, roots: &[Op]) {
    run(ir, roots, DEFAULTS).expect("only a run that must converge fails");
}

/// Folds and merges constants, and removes dead code under `roots`. It applies no pattern.
pub fn fold(ir: &mut Ir, roots: &[Op]) {
    run(ir, roots, Settings { patterns: false, ..DEFAULTS }).expect("only a run that must converge fails");
}

#[derive(Default)]
struct Worklist {
    patterns: bool,
    pending: Vec<Op>,
    /// Parents of changed ops. They wait until `pending` is empty, to be tried once for many changes.
    later: Vec<Op>,
    queued: Table<Op, bool>,
    journal: Vec<Op>,
    /// The one op for each constant of an isolated region.
    constants: HashMap<(Region, OpKind, Dict, Type), Op>,
    hoisted: Table<Op, bool>,
    /// The ops that have a region of several blocks.
    branching: Vec<Op>,
}

pub(super) fn run(ir: &mut Ir, roots: &[Op], settings: Settings) -> Result<()> {
    let _span = tracing::info_span!("canonicalize").entered();
    let mut list = Worklist { patterns: settings.patterns, ..Worklist::default() };
    // A root is marked as queued for good, so that no pattern is tried on it.
    roots.iter().for_each(|&root| list.queued[root] = true);
    let mut ops = Vec::with_capacity(ir.ops_made());
    roots.iter().for_each(|root| ops.extend(root.walk(ir)));
    list.pending.reserve(ops.len());
    for &op in &ops {
        if op.has(ir, Trait::Constant) && !list.queued[op] {
            list.hoist_constant(ir, op);
        }
        list.note_regions(ir, op);
    }
    let budget = settings.rewrites.unwrap_or(1000 + 100 * ops.len());
    if settings.top_down {
        ops.into_iter().rev().for_each(|op| list.push(op))
    } else {
        ops.into_iter().for_each(|op| list.push(op))
    }

    let was_kept = ir.keep_journal(true);
    for _ in 0..settings.iterations {
        list.drain(ir, budget);
        let mut branching = std::mem::take(&mut list.branching);
        branching.sort_unstable();
        branching.dedup();
        for &op in branching.iter().filter(|_| settings.simplify_regions) {
            super::regions::simplify(ir, op);
        }
        list.branching = branching;
        list.follow_changes(ir);
        if list.pending.is_empty() {
            break;
        }
    }
    ir.keep_journal(was_kept);
    match list.pending.last().filter(|_| settings.must_converge) {
        Some(op) => Err(Diagnostic::error(op.loc(ir), "canonicalization did not converge")),
        None => Ok(()),
    }
}

impl Worklist {
    #[inline]
    fn push(&mut self, op: Op) {
        if !std::mem::replace(&mut self.queued[op], true) {
            self.pending.push(op);
        }
    }

    #[inline]
    fn note_regions(&mut self, ir: &Ir, op: Op) {
        if op.regions(ir).iter().any(|region| region.entry(ir).is_some_and(|entry| entry.next(ir).is_some())) {
            self.branching.push(op);
        }
    }

    fn follow_changes(&mut self, ir: &mut Ir) {
        ir.drain_journal(&mut self.journal);
        while let Some(op) = self.journal.pop() {
            if op.is_erased(ir) || op.block(ir).is_none() {
                continue;
            }
            // What a terminator hands over is its parent's business.
            self.push_later(op.parent(ir).filter(|_| op.next(ir).is_none()));
            self.push(op);
        }
    }

    fn push_later(&mut self, op: Option<Op>) {
        self.later.extend(op.filter(|&op| !std::mem::replace(&mut self.queued[op], true)));
    }

    fn drain(&mut self, ir: &mut Ir, mut budget: usize) {
        while budget > 0
            && let Some(op) = self.pending.pop().or_else(|| self.later.pop())
        {
            self.queued[op] = false;
            let parent = op.parent(ir);
            if !op.is_erased(ir) && self.simplify(ir, op) {
                budget -= 1;
                self.push_later(parent);
                self.follow_changes(ir);
            }
        }
    }

    fn simplify(&mut self, ir: &mut Ir, op: Op) -> bool {
        if op.is_unused(ir) && op.is_removable(ir) && op.attr(ir, "sym_name").is_none() {
            ir.erase(op);
            return true;
        }
        if op.has(ir, Trait::Constant) {
            return !self.hoisted[op] && self.hoist_constant(ir, op);
        }
        let kind = op.kind(ir);
        if kind.has(Trait::Commutative) {
            move_constants_last(ir, op);
        }
        let folded = kind.models::<dyn Fold>().iter().find_map(|model| model.fold(ir, op));
        let mut b = Builder::before(ir, op);
        let value = folded.and_then(|folded| match folded {
            Folded::Value(value) => Some(value).filter(|&value| value != op.result(&b, 0)),
            Folded::Constant(attr) => {
                let ty = op.result(&b, 0).ty(&b);
                ConstantMaker::build(&mut b, kind.dialect(), attr, ty)
            }
        });
        if let Some(value) = value {
            b.replace(op, &[value]);
            return true;
        }
        self.patterns && kind.models::<dyn Pattern>().iter().any(|pattern| pattern.rewrite(&mut b, op))
    }

    /// Merges `op` with an equal constant, or else moves it among those that lead its isolated region.
    fn hoist_constant(&mut self, ir: &mut Ir, op: Op) -> bool {
        let is_boundary = |outer: Op| outer.has(ir, Trait::Isolated) || !outer.kind(ir).is_registered();
        let outermost = op.ancestors(ir).find(|inner| inner.parent(ir).is_none_or(is_boundary));
        let Some((region, entry)) =
            outermost.and_then(|it| it.parent_region(ir)).and_then(|it| Some((it, it.entry(ir)?)))
        else {
            return false;
        };
        let known = self.constants.entry((region, op.kind(ir), op.attrs(ir), op.result(ir, 0).ty(ir))).or_insert(op);
        if *known != op && !known.is_erased(ir) {
            ir.replace(op, &[known.result(ir, 0)]);
            return true;
        }
        *known = op;
        if op.block(ir) != Some(entry) || op.prev(ir).is_some_and(|prev| !self.hoisted[prev]) {
            ir.place(op, InsertPoint::start(ir, entry));
        }
        self.hoisted[op] = true;
        true
    }
}

fn move_constants_last(ir: &mut Ir, op: Op) {
    let is_constant = |value: &crate::Value| value.constant(ir).is_some();
    if !op.operands(ir).is_sorted_by_key(is_constant) {
        let mut operands: SmallVec<[_; 4]> = op.operands(ir).into();
        operands.sort_by_key(is_constant);
        ir.set_operands(op, &operands);
    }
}
